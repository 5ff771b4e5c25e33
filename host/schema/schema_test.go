package schema

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	draft7    = `"$schema":"http://json-schema.org/draft-07/schema#",`
	writeFile = `{` + draft7 + `"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"},"mode":{"enum":["new","append"]}},
		"required":["path","content"],"additionalProperties":false}`
)

func verdict(schema, arguments string) string {
	if err := Compile(jsontree.MustParse(schema)).Check(jsontree.MustParse(arguments)); err != nil {
		return err.Error()
	}
	return ""
}

// member makes the schema and the arguments of a tool with one argument, x.
func member(schema, value string) (string, string) {
	return `{"properties":{"x":` + schema + `}}`, `{"x":` + value + `}`
}

func TestValues(t *testing.T) {
	long := `"` + strings.Repeat("a", 1000) + `"`
	for _, c := range []struct{ schema, good, bad, want string }{
		{`{"type":"integer"}`, `1.0`, `1.5`, `/x must be of type integer, not number`},
		{`{"type":"integer"}`, `1e400`, `"1"`, `/x must be of type integer, not string`},
		{`{"type":"integer"}`, `1e999999999`, `null`, `/x must be of type integer, not null`},
		{`{"maximum":9007199254740993}`, `9007199254740993`, `9007199254740994`, `/x must be at most 9007199254740993`},
		{`{"multipleOf":0.01}`, `19.99`, `0.001`, `/x must be a multiple of 0.01`},
		{`{"minimum":0,"exclusiveMinimum":true}`, `0.1`, `0`, `/x must be more than 0`},
		{`{"enum":[1,"a"]}`, `1.0`, long, `/x must be one of [1,"a"]`},
		{`{"const":"\ud800"}`, `"\uD800"`, `"\ud801"`, `/x must be "`},
		{`{"const":` + long + `}`, strings.ReplaceAll(long, "a", `\u0061`), `"a"`, `/x must be "aaa`},
		{`{"type":"string","format":"email"}`, `"nobody"`, `1`, `/x must be of type string`},
		{`{"minLength":2}`, `"😀"`, `"é"`, `/x must have at least 2 characters, not 1`},
		{`{"maxLength":1}`, `"😀"`, long, `/x must have at most 1 characters, not 1000`},
		{`{"maxLength":1}`, `"\ud800"`, `"ab"`, `/x must have at most`},
		{`{"pattern":"^a\\sb$"}`, `"a\u00a0b"`, `"a-b"`, `/x must match the pattern ^a\sb$`},
		{`{"pattern":"^\\w+$"}`, `"a\n"`, `"a b"`, `/x must match`},
		{`{"pattern":"^a+$"}`, long, `"b` + long[1:], `/x must match`},
		{`{"type":"string","pattern":"^(?!a)"}`, `"a"`, `1`, `/x must be of type string`},
		{`{"type":"string","pattern":"^[^][a]$"}`, `"xa"`, `1`, `/x must be of type string`},
		{`{"type":"string","not":{"pattern":"^(?!a)"}}`, `"a"`, `1`, `/x must be of type string`},
		{`{"type":"string","not":{"$ref":"other.json"}}`, `"a"`, `1`, `/x must be of type string`},
		{`{"type":"string","minLength":"2","required":true,"enum":3,"anyOf":[]}`, `"a"`, `1`, `/x must be of type string`},
		{`{"type":"text","maximum":1}`, `"a"`, `2`, `/x must be at most 1`},
		{`{"type":"string","nullable":true}`, `null`, `1`, `/x must fit one of 2 forms`},
		{`{"not":{"const":1}}`, `2`, `1`, `/x must not be given`},
		{`{"items":[{"type":"string"}],"additionalItems":{"type":"null"}}`, `["a",null]`, `["a","b"]`, `/x/1 must be of type null`},
		{`{"prefixItems":[{"type":"string"}],"items":false}`, `["a"]`, `["a",1]`, `/x/1 must not be given`},
		{`{"minItems":1}`, `[1]`, `[]`, `/x must fit the schema: minItems: got 0, want 1`},
		{`{"oneOf":[{"type":"number"},{"type":"integer"}]}`, `1`, `"a"`,
			`/x must fit one of 2 forms: (must be of type number, not string) or (must be of type integer, not string)`},
		{`{"patternProperties":{"^(?=a)":true},"additionalProperties":false,"required":["a"]}`, `{"a":1}`, `{}`, `/x must have "a"`},
		{`{"type":"array","items":{"$ref":"#/properties/x"}}`, `[[[]]]`, `[[1]]`, `/x/0/0 must be of type array`},
	} {
		if got := verdict(member(c.schema, c.good)); got != "" {
			t.Errorf("%.80s refuses %.80s: %s", c.schema, c.good, got)
		}
		if got := verdict(member(c.schema, c.bad)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.80s on %.80s: got %q, want %q", c.schema, c.bad, got, c.want)
		}
	}
}

func TestMessages(t *testing.T) {
	want := `the arguments must have "content"; the arguments must not have "contents"; /mode must be one of ["new","append"]; /path must be of type string, not number`
	if got := verdict(writeFile, `{"path":1,"contents":"","mode":"secret"}`); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	huge := strings.Repeat("k", 100_000)
	got := verdict(`{"additionalProperties":{"items":{"const":"`+huge+`"}}}`, `{"`+huge+`":[`+strings.Repeat("1,", 999)+`1]}`)
	if len(got) > 2000 || !strings.HasSuffix(got, "and 996 more") {
		t.Errorf("got %d bytes: %.2000s", len(got), got)
	}
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("fetched %s", r.URL) }))
	defer server.Close()
	schema := fmt.Sprintf(`{"$schema":"%s/meta","required":["x"],"properties":{"x":{"$ref":"%[1]s/x"}}}`, server.URL)
	if good, bad := verdict(schema, `{"x":1}`), verdict(schema, `{}`); good != "" || bad == "" {
		t.Errorf("got %q and %q", good, bad)
	}
}

func TestHostileSchemasAccept(t *testing.T) {
	doubling := func(keyword, last string) string {
		var levels strings.Builder
		for i := range 100 {
			fmt.Fprintf(&levels, `"%d":{%q:[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[3]d"}]},`, i, keyword, i+1)
		}
		return `{"$ref":"#/$defs/0","$defs":{` + levels.String() + `"100":` + last + `}}`
	}
	nested := strings.Repeat(`{"x":`, 200) + "1" + strings.Repeat("}", 200)
	for name, schema := range map[string]string{
		"not a schema": `"object"`,
		"cycle":        `{"$ref":"#"}`,
		"negated":      `{"not":{"$ref":"#"}}`,
		"anyOf":        doubling("anyOf", "false"),
		"allOf":        doubling("allOf", "true"),
		"by depth":     `{"type":"object","properties":{"x":{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}}}`,
		"wide":         `{"anyOf":[` + strings.Repeat(`{"type":"null"},`, 100_000) + `true]}`,
		"deep":         strings.Repeat(`{"not":`, 501) + "true" + strings.Repeat("}", 501),
		"exponent":     `{"minimum":1e999999999,"multipleOf":0}`,
	} {
		if got := verdict(schema, nested); got != "" {
			t.Errorf("%s: %s", name, got)
		}
	}
	if err := Compile(jsontree.Value{}).Check(jsontree.MustParse(nested)); err != nil {
		t.Error(err)
	}
}

func TestChecksDoNotMix(t *testing.T) {
	s := Compile(jsontree.MustParse(`{"maxLength":1000}`))
	var all sync.WaitGroup
	for length := 997; length < 1005; length++ {
		all.Go(func() {
			for range 100 {
				if err := s.Check(jsontree.Quote(strings.Repeat("a", length))); (err != nil) != (length > 1000) {
					t.Errorf("length %d: %v", length, err)
				}
			}
		})
	}
	all.Wait()
}

func TestPlainPassesOnlyWhatTheValidatorDoes(t *testing.T) {
	keywords := rapid.SampledFrom([]string{
		`"type":"object"`, `"type":["string","integer"]`, `"type":"array"`, `"required":["a"]`, `"enum":["a",1]`, `"enum":[]`, `"const":"a"`,
		`"properties":{"a":@}`, `"additionalProperties":@`, `"items":@`, `"allOf":[@]`, `"minLength":2`, `"minimum":2`, `"title":""`,
	})
	values := rapid.SampledFrom([]string{`"a"`, `"1"`, `1`, `1.5`, `null`, `{}`, `{"a":@}`, `{"a":@,"b":@}`, `{"b":@}`, `[@,@]`})
	schemas := rapid.OneOf(rapid.SampledFrom([]string{"true", "false"}), rapid.Map(
		rapid.SliceOfNDistinct(keywords, 0, 3, func(k string) string { return k[:5] }),
		func(picked []string) string { return "{" + strings.Join(picked, ",") + "}" }))
	grow := func(t *rapid.T, parts *rapid.Generator[string], leaf string) jsontree.Value {
		text := "@"
		for range 5 {
			text = strings.Replace(text, "@", parts.Draw(t, "part"), 1)
		}
		return jsontree.MustParse(strings.ReplaceAll(text, "@", leaf))
	}
	rapid.Check(t, func(t *rapid.T) {
		s := Compile(grow(t, schemas, "true"))
		quick := s.plain
		s.plain = nil
		for range 20 {
			if v := grow(t, values, "1"); quick.passes(v) && s.Check(v) != nil {
				t.Fatalf("%s passes, but %v", v.Raw(), s.Check(v))
			}
		}
	})
}

func FuzzCheck(f *testing.F) {
	f.Add(writeFile, `{"path":1}`)
	f.Add(`{"items":[{"$ref":"#"}],"if":{"enum":[1]},"then":{"pattern":"a"},"dependencies":{"a":["b"]},"propertyNames":{"maxLength":1}}`, `[{"a":1e9}]`)
	f.Fuzz(func(t *testing.T, schemaText, argumentsText string) {
		schema, err := jsontree.Parse([]byte(schemaText))
		arguments, err2 := jsontree.Parse([]byte(argumentsText))
		if err != nil || err2 != nil {
			return
		}
		s := Compile(schema)
		if s.root() == nil {
			t.Fatal("the validator refused a rewritten schema")
		}
		if err := s.Check(arguments); err != nil && (len(err.Error()) > 2000 || err.Error() == "") {
			t.Fatalf("the message is %q", err)
		}
	})
}

func BenchmarkCheckRecords(b *testing.B) {
	s := Compile(jsontree.MustParse(`{"properties":{"rows":{"items":{"properties":{"id":{"type":"integer","minimum":1},"name":{"minLength":1}}}}}}`))
	for _, rows := range []int{1, 4000} {
		arguments := jsontree.MustParse(`{"rows":[{}` + strings.Repeat(`,{"id":4711,"name":"Ana"}`, rows) + `]}`)
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			for b.Loop() {
				if err := s.Check(arguments); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	for name, schema := range map[string]string{"plain": writeFile, "validator": strings.Replace(writeFile, `"string"`, `"string","minLength":1`, 1)} {
		s := Compile(jsontree.MustParse(schema))
		for _, size := range []int{200, 100_000} {
			arguments := jsontree.MustParse(`{"path":"/srv/project/a.txt","content":"` + strings.Repeat(`12345678\n`, size/10-4) + `"}`)
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if err := s.Check(arguments); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
