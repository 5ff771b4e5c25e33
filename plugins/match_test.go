package plugins_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A condition is known to hold if it satisfies an allow, and known not to if it gets past a deny.
func TestMatchConditions(t *testing.T) {
	for condition, calls := range map[string]struct{ yes, no, unknown string }{
		`{"argument":"/v","equals":"main"}`:           {`"main" "m\u0061in"`, `"Main" ""`, `- null 1 true ["main"] {}`},
		`{"argument":"/v","equals":true}`:             {`true`, `false`, `- null "true" 1`},
		`{"argument":"/v","equals":9007199254740993}`: {`9007199254740993 9007199254740993.0`, `9007199254740992`, `"9007199254740993"`},
		`{"argument":"/v","one_of":["b","a"]}`:        {`"a" "b"`, `"ab"`, `- ["a"]`},
		`{"argument":"/v","one_of":[1,0.1]}`:          {`1e0 0.10`, `0.1000000000000000000001`, `"1" true`},
		`{"argument":"/v","above":100}`:               {`100.00000000000000000001 1e999999999999999999999`, `100 -101`, `- "101" [101]`},
		`{"argument":"/v","at_least":1,"below":3}`:    {`1 2.999`, `0.999 3`, `null`},
		`{"argument":"/v","at_most":0}`:               {`-0 -1`, `1e-400`, `false`},
		`{"argument":"/v","glob":"feat/*.{go,md}"}`:   {`"feat/a/b.go" "feat/\n.md"`, `"feat/a.go\n" "xfeat/a.go" "feat/axgo"`, `- 1`},
		`{"argument":"/v","glob":"**/é[!a-c]?\\*"}`:   {`"édß*" "a/b/édd*"`, `"éad*" "aédd*" "éddd"`, `[]`},
		`{"argument":"/v","regex":"(?i)\\bdrop\\b"}`:  {`"a;DROP" "drop"`, `"drops" ""`, `- ["drop"]`},
		`{"argument":"/v","longer_than":4}`:           {`"abcde" "abcé" [1,2] {"a":1}`, `"abcd" "\u0061" [12] {}`, `- null 123456 true`},
		`{"argument":"/v","exists":true}`:             {`0 "" false []`, `-`, `null`},
		`{"argument":"/v/force","exists":false}`:      {`- {}`, `{"force":0}`, `"force" [] null`},
		`{"argument":"/v","exists":true,"equals":1}`:  {`1`, `- 2`, `null "1"`},

		`{"argument":"/v/*","equals":1}`:                            {`[1] [1,1]`, `[2,3]`, `- [] [1,2] [2,1] [2,"1"] 1 {"a":1}`},
		`{"argument":"/v/*/n","equals":1}`:                          {`[{"n":1}]`, `[{"n":2}]`, `[{"n":1},{}] [{"n":2},1]`},
		`{"argument":"/v","some":{"equals":1}}`:                     {`[2,1] ["x",1]`, `[] [2]`, `- 1 [2,"1"]`},
		`{"argument":"/v","every":{"item":"/n","below":2}}`:         {`[{"n":1}]`, `[{},{"n":2}]`, `- [] [{"n":1},{}] [1] {"n":1}`},
		`{"argument":"/v","some":{"every":{"equals":1}}}`:           {`[[2],[1,1]]`, `[[1,2]]`, `[1] [[]]`},
		`{"argument":"/v/l","some":{"argument":"/v/n","equals":1}}`: {`{"l":[0,0],"n":1}`, `{"l":[0,0],"n":2}`, `{"l":[0]}`},

		`{"all":[{"argument":"/v/0","equals":1},{"argument":"/v/1","equals":1}]}`: {`[1,1]`, `[2] ["x",2]`, `[1] ["x",1]`},
		`{"any":[{"argument":"/v/0","equals":1},{"argument":"/v/1","equals":1}]}`: {`[1] ["x",1]`, `[2,2]`, `[2] ["x",2]`},

		`{"input":"/tool","glob":"write_*"}`:                {yes: `-`},
		`{"input":"/principal/name","equals":"ci"}`:         {no: `-`},
		`{"input":"/principal/none","equals":"ci"}`:         {unknown: `-`},
		`{"input":"/principal/groups","some":{"glob":"*"}}`: {no: `-`},
	} {
		for _, negated := range []bool{false, true} {
			if negated {
				condition, calls.yes, calls.no = `{"not":`+condition+`}`, calls.no, calls.yes
			}
			allows := standard(t, "match", `{"cases":[{"when":`+condition+`,"verdict":"allow"}],"otherwise":"pass"}`, nil)
			denies := standard(t, "match", `{"cases":[{"when":`+condition+`,"verdict":"deny"}],"otherwise":"pass"}`, nil)
			for want, values := range map[[2]call.Verdict]string{{allow, deny}: calls.yes, {pass, pass}: calls.no, {pass, deny}: calls.unknown} {
				for value := range strings.FieldsSeq(values) {
					arguments := strings.Replace(`{"v":`+value+`}`, `"v":-}`, `}`, 1)
					if got := [2]call.Verdict{allows.decide(t, writer, arguments).Verdict, denies.decide(t, writer, arguments).Verdict}; got != want {
						t.Errorf("%s on %s gives %v, want %v", condition, arguments, got, want)
					}
				}
			}
		}
	}
}

func TestMatchCases(t *testing.T) {
	p := standard(t, "match", `{"cases":[
		{"when":{"argument":"/test","exists":true,"equals":true},"verdict":"pass"},
		{"when":{"argument":"/amount","above":100},"verdict":"review","reason":"large refunds need a person"},
		{"when":{"argument":"/to","equals":"cash"},"verdict":"deny","reason":"refund to the card"},
		{"when":{"argument":"/amount","above":0},"verdict":"allow"}],"reason":"send an amount above 0"}`, nil)
	p.expect(t, writer, `{"amount":5,"to":"card"}`, allow, "case 4")
	p.expect(t, writer, `{"amount":0,"to":"card"}`, deny, "send an amount above 0")
	p.expect(t, writer, `{"amount":500,"to":"cash"}`, review, "need a person")
	p.expect(t, writer, `{"amount":5}`, deny, "refund to the card (/to is missing: send a string)")
	p.expect(t, writer, `{"amount":"500","to":"cash"}`, deny, "refund to the card")
	p.expect(t, writer, `{"amount":"5","to":"card"}`, deny, "above 0 (/amount has the wrong type: send a number)")
	p.expect(t, writer, `{"test":true}`, pass, "")
	p.expect(t, writer, `{"test":"yes","amount":5,"to":"card"}`, pass, "")
	p.expect(t, writer, `{"test":"yes","amount":5,"to":"cash"}`, deny, "")
}

func TestMatchTime(t *testing.T) {
	p := standard(t, "match", `{"cases":[{"when":{"input":"/time","below":1000},"verdict":"allow"}]}`, nil)
	for seconds, want := range map[int64]call.Verdict{999: allow, 1000: deny} {
		q := question(writer, `{}`)
		q.Time = time.Unix(seconds, 0)
		if out, err := p.Decide(t.Context(), q, nil); err != nil || out.Verdict != want {
			t.Errorf("at %d: %v, %v", seconds, out.Verdict, err)
		}
	}
}

func TestMatchReadsThePreview(t *testing.T) {
	p := standard(t, "match", `{"cases":[{"when":{"input":"/preview/structuredContent/rows","below":10},"verdict":"allow"}]}`, nil)
	for preview, want := range map[string]call.Verdict{`{"structuredContent":{"rows":9}}`: allow, `{"structuredContent":{"rows":10}}`: deny, `{}`: deny} {
		q := question(writer, `{}`)
		q.Preview = jsontree.MustParse(preview)
		if out, err := p.Decide(t.Context(), q, nil); err != nil || out.Verdict != want {
			t.Errorf("%s gives %v, %v", preview, out.Verdict, err)
		}
	}
}

func TestMatchScreens(t *testing.T) {
	p := standard(t, "match", `{"cases":[{"verdict":"deny","when":{"input":"/result/content/*/text","exists":true,"regex":"INTERNAL"}}],"otherwise":"pass"}`, nil)
	for result, want := range map[string]call.Verdict{
		`{"content":[{"text":"a"},{"data":"b"}]}`:        pass,
		`{"code":-32000,"message":"no"}`:                 pass,
		`{"content":[{"text":"a"},{"text":"INTERNAL"}]}`: deny,
		`{"content":"INTERNAL"}`:                         deny,
	} {
		q := question(reader, `{}`)
		q.Result = jsontree.MustParse(result)
		if out, err := p.Screen(t.Context(), q, nil); err != nil || out.Verdict != want {
			t.Errorf("%s gives %v, %v", result, out.Verdict, err)
		}
	}
}

// The expression has millions of states, and the text keeps reaching new ones.
func TestMatchGivesUpOnEndlessStates(t *testing.T) {
	var text []byte
	for n := uint32(1); len(text) < 100_000; n = n*1664525 + 1013904223 {
		text = append(text, "ab"[n>>31])
	}
	for _, regex := range []string{"a[ab]{22}c", "a[ab]{900}c", `a[ab]{22}\\pL\\pN`} {
		p := standard(t, "match", `{"cases":[{"when":{"argument":"/v","regex":"`+regex+`"},"verdict":"deny"}],"otherwise":"pass"}`, nil)
		p.expect(t, writer, `{"v":"`+string(text[:100])+`"}`, pass, "")
		out := p.decide(t, writer, `{"v":"`+string(text)+`"}`)
		if out.Verdict != deny || !strings.Contains(out.Reason, "too long for the rule's pattern") || out.Fuel > 50_000_000 {
			t.Errorf("%s gives %v (%s) for %d fuel", regex, out.Verdict, out.Reason, out.Fuel)
		}
	}
}

func TestMatchManyPatterns(t *testing.T) {
	var cases []string
	for i := range 100 {
		cases = append(cases, fmt.Sprintf(`{"when":{"argument":"/v","glob":"*/team-%d/*.{pem,key}"},"verdict":"deny"}`, i))
	}
	p := standard(t, "match", `{"cases":[`+strings.Join(cases, ",")+`],"otherwise":"pass"}`, nil)
	p.expect(t, writer, `{"v":"srv/team-99/deploy/a.key"}`, deny, "case 100")
	p.expect(t, writer, `{"v":"srv/team-99/deploy/a.txt"}`, pass, "")
}

func TestMatchRefusesBadSettings(t *testing.T) {
	for condition, want := range map[string]string{
		`{}`:                                  "`cases[1].when.argument` is missing",
		`"/a"`:                                "must be a table",
		`{"argument":"/a"}`:                   "give it or another test",
		`{"equals":1}`:                        "name the value to test",
		`{"argument":"a","equals":1}`:         `write "/a"`,
		`{"not":{"argument":"/a","equal":1}}`: "\"cases[1].when.not.equal\": did you mean `equals`?",
		`{"argument":"/a","input":"/tool","above":1}`: "its own condition",
		`{"item":"/a","equals":1}`:                    "only for conditions in `some`",
		`{"input":"/principle/name","equals":"a"}`:    "did you mean `principal`?",
		`{"all":[]}`:                           "one or more tables",
		`{"any":{"argument":"/a","equals":1}}`: "one or more tables",
		`{"argument":"/a","equals":[1]}`:       "write `one_of`",
		`{"argument":"/a","one_of":[]}`:        "must be a list",
		`{"argument":"/a","one_of":"a"}`:       "must be a list",
		`{"argument":"/a","one_of":[1,"a"]}`:   "must be a list",
		`{"argument":"/a","above":"1"}`:        "without quotes",
		`{"argument":"/a","exists":"true"}`:    "true or false",
		`{"argument":"/a","glob":"{a"}`:        "not a valid glob",
		`{"argument":"/a","glob":"[a"}`:        "not a valid glob",
		`{"argument":"/a","regex":"(?=a)"}`:    "cannot be used",
		`{"argument":"/a","regex":""}`:         "not blank",
		`{"argument":"/a","some":{}}`:          "is missing",
	} {
		expectRefusal(t, "match", `{"cases":[{"when":`+condition+`,"verdict":"allow"}]}`, nil, want)
	}
	const when = `"when":{"argument":"/a","exists":true}`
	for settings, want := range map[string]string{
		`{}`:                              "`cases` is missing",
		`{"case":[]}`:                     "did you mean `cases`?",
		`{"cases":[{` + when + `}]}`:      "`cases[1].verdict` is missing",
		`{"cases":[{"verdict":"allow"}]}`: "`cases[1].when` is missing",
		`{"cases":[{` + when + `,"verdict":"deny"}]}`: `write otherwise = "pass"`,
	} {
		expectRefusal(t, "match", settings, nil, want)
	}
}

func BenchmarkMatch(b *testing.B) {
	standard(b, "match", `{"cases":[{"when":{"argument":"/sql","regex":"(?i)\\b(drop|truncate)\\s+table\\b"},"verdict":"deny"}],"otherwise":"pass"}`, nil).
		benchmark(b, writer, `{"sql":"select name, total from orders where id = 12"}`, pass)
}
