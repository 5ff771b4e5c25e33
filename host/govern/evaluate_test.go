package govern_test

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

func TestEvaluateGivesEachKindOfDecision(t *testing.T) {
	s := newSite(t, openAll)
	s.enact("p", rule("name = 'reads'; tools = ['read']; decision = 'allow'; reason = 'only if x > 1'")+
		rule("tools = ['drop']; decision = 'deny'; reason = 'never on Fridays'")+
		rule("tools = ['pay']; decision = 'review'; review = { role = 'lead', approvers = 2, ttl = '5m' }; fallback = 'keep_current_state'"))
	for tool, want := range map[string]string{
		"read": `{"verdict":"allow","matched_policy":"p@1","rule":"p@1: reads","code":"rule","reason":"only if x > 1","fail_safe":false}`,
		"drop": `{"verdict":"deny","matched_policy":"p@1","rule":"p@1: rule 2","code":"rule","reason":"never on Fridays","fail_safe":false}`,
		"pay": `{"verdict":"review","matched_policy":"p@1","rule":"p@1: rule 3","code":"rule","reason":"the rule asks for a person's approval",` +
			`"review":[{"rule":"p@1: rule 3","roles":["lead"],"approvers":2,"ttl":"5m0s"}],"fallback":{"kind":"keep_current_state"},"fail_safe":false}`,
		"other": `{"verdict":"deny","rule":"default","code":"no_policy_match","reason":"no rule allows this call","fail_safe":true}`,
	} {
		equal(t, tool, string(call.Marshal(s.evaluate(tool, `{"x":0}`))), want) // a reason is text, and is never evaluated
		other, err := s.Evaluate(t.Context(), call.NewCaller("other", nil, nil, "another agent"), govern.Question{Tool: tool})
		check(t, err)
		equal(t, "for another caller", string(call.Marshal(other)), want)
	}
	for _, q := range []govern.Question{{}, {Tool: "a", Server: "none"}, {Tool: "a", Arguments: []byte("[]")}, {Tool: "a", Arguments: []byte(`{"a":1,"a":2}`)}, {Tool: "a", Tokens: []string{""}}} {
		fails(t, stored.ErrInvalid, "")(s.Evaluate(t.Context(), local, q))
	}
}

func TestTheStrictestWinsAndTheFirstPathIsReported(t *testing.T) {
	s := newSite(t, openAll)
	for _, step := range [][3]string{
		{"m", "tools = ['*']; decision = 'allow'", "allow m@1"},
		{"c", "tools = ['pay']; decision = 'allow'", "allow c@1"},
		{"a", "tools = ['other']; decision = 'deny'", "allow c@1"},
		{"y", "decision = 'review'", "review y@1"},
		{"x", "decision = 'review'", "review x@1"},
		{"z/b", "decision = 'deny'", "deny z/b@1"},
		{"z/c", "decision = 'deny'", "deny z/b@1"},
	} {
		s.enact(step[0], rule(step[1]))
		s.judges("pay", "", step[2])
	}
}

func TestSelectorsMapToStdMatch(t *testing.T) {
	const eq = "{ argument = '/env', exists = true, equals = 'prod' }"
	situations := []string{`{}`, `{"env":"prod","n":5}`, `{"env":"preprod","n":6}`, `{"env":"dev","n":4}`}
	s, text := newSite(t, "default = 'allow'"), ""
	selectors := map[string][2]string{ // the condition, and where it holds
		"eq":      {eq, "-x--"},
		"ne":      {"{ all = [{ argument = '/env', exists = true }, { not = " + eq + " }] }", "--xx"},
		"not":     {"{ not = " + eq + " }", "x-xx"},
		"matches": {"{ argument = '/env', exists = true, regex = 'ro+d' }", "-xx-"},
		"exists":  {"{ argument = '/env', exists = true }", "-xxx"},
		"gt":      {"{ argument = '/n', exists = true, above = 5 }", "--x-"},
		"gte":     {"{ argument = '/n', exists = true, at_least = 5 }", "-xx-"},
		"lt":      {"{ argument = '/n', exists = true, below = 5 }", "---x"},
		"lte":     {"{ argument = '/n', exists = true, at_most = 5 }", "-x-x"},
		"all":     {"{ all = [" + eq + ", { argument = '/n', exists = true, below = 6 }] }", "-x--"},
		"any":     {"{ any = [" + eq + ", { argument = '/n', exists = true, below = 5 }] }", "-x-x"},
		"always":  {"{ input = '/tool', exists = true }", "xxxx"},
		"never":   {"{ input = '/tool', exists = false }", "----"},
	}
	match := func(tool, when string) string {
		return rule(fmt.Sprintf("tools = ['%s']; policy = 'std/match'; settings = { cases = [{ when = %s, verdict = 'deny' }], otherwise = 'pass' }", tool, when))
	}
	for kind, selector := range selectors {
		text += match(kind, selector[0])
	}
	s.enact("p", text)
	for kind, selector := range selectors {
		held := ""
		for _, situation := range situations {
			held += map[string]string{"deny p@1": "x", "allow default": "-"}[ruling(s.evaluate(kind, situation))]
		}
		equal(t, kind, held, selector[1])
	}
	s.judges("gt", `{"n":"many"}`, "deny p@1") // what is no number is unknown, which is enough to deny
	fails(t, stored.ErrInvalid, "regex")(s.Propose(t.Context(), agent, govern.Draft{Path: "q", Text: match("a", "{ argument = '/a', regex = '(' }")}))
}

const needsFields = "triggers = ['destructive', 'migration']; policy = 'std/require'; settings = { arguments = ['/ticket', '/backup'], match = 'allow', otherwise = 'review' }"

func (s *site) change(tool, arguments string, tokens ...string) govern.Evaluation {
	s.t.Helper()
	e, err := s.EvaluateChange(s.t.Context(), local, govern.Question{Tool: tool, Arguments: jsontext.Value(arguments), Tokens: tokens})
	check(s.t, err)
	return e
}

func TestEvaluateChangeConsultsOnlyWhatItsTokensTrigger(t *testing.T) {
	const full = `{"ticket":"T-7","backup":"b1"}`
	s := newSite(t, openAll)
	s.enact("fields", rule(needsFields))
	s.enact("situation", deny)
	s.enact("terms", rule("tools = ['promote']; triggers = ['large']; decision = 'review'; review = { role = 'lead', ttl = '1m' }"))
	s.enact("veto", rule("triggers = ['ref-rewrite']; decision = 'deny'"))

	equal(t, "with its fields", ruling(s.change("promote", full, "destructive")), "allow fields@1")
	equal(t, "by all rules", ruling(s.evaluate("promote", full, "destructive")), "deny situation@1")
	equal(t, "with no trigger", ruling(s.change("promote", full)), "deny default")
	equal(t, "review over allow", ruling(s.change("promote", full, "destructive", "large")), "review terms@1")
	for _, lacking := range []string{`{"ticket":"T-7"}`, `{"ticket":"T-7","backup":""}`, `{"ticket":"T-7","backup":" "}`, `{"ticket":"T-7","backup":null}`} {
		e := s.change("promote", lacking, "migration")
		equal(t, lacking, fmt.Sprint(ruling(e), " ", e.Review[0].Approvers, e.Review[0].Roles, " ", e.Fallback.Kind), "review fields@1 1 [] block")
		equal(t, "a denial outranks a missing field", ruling(s.change("promote", lacking, "migration", "ref-rewrite")), "deny veto@1")
	}
	terms := s.change("promote", "{}", "migration", "large").Review
	equal(t, "the action's own terms as well", fmt.Sprint(terms[1].Roles, terms[1].TTL), "[lead]1m0s")
}

func TestNoMatchFallsToTheDefault(t *testing.T) {
	s := newSite(t, "")
	s.enact("p", rule("triggers = ['known']; decision = 'allow'"))
	for setting, want := range map[string]call.Verdict{"": call.Deny, "default = 'review'\n": call.Review, "default = 'allow'\n": call.Allow} {
		s.configure(setting + openAll)
		for _, e := range []govern.Evaluation{s.evaluate("pay", ""), s.change("pay", "", "strange")} {
			equal(t, setting, fmt.Sprint(e.Verdict, e.Code, e.FailSafe), fmt.Sprint(want, call.CodeNoMatch, true))
		}
		equal(t, "a match is bare", s.change("pay", "", "known").FailSafe, false)
		both := s.change("pay", "", "known", "strange")
		equal(t, "with one token uncovered", fmt.Sprint(both.Verdict, both.Uncovered), fmt.Sprint(want, []string{"strange"}))
	}
}

func TestEachFallbackComesBack(t *testing.T) {
	s := newSite(t, openAll)
	for i, want := range []call.Fallback{
		{Kind: "block"}, {Kind: "pick_alternative", Action: "archive"}, {Kind: "lowest_risk_alternative"}, {Kind: "keep_current_state"}, {Kind: "delegate_to", PolicyPath: "a/b"},
	} {
		more := map[int]string{1: ", action = 'archive'", 4: ", policy_path = 'a/b'"}[i]
		s.enact(want.Kind, rule(fmt.Sprintf("triggers = ['%s']; decision = 'review'; fallback = { kind = '%[1]s'%s }", want.Kind, more)))
		equal(t, want.Kind, s.change("pay", "", want.Kind).Fallback, &want)
	}
}

func TestCheckTokens(t *testing.T) {
	s := newSite(t, "")
	s.enact("b", "severity = 'critical'\n"+rule(needsFields)+rule("triggers = ['other']; policy = 'std/require'; settings = { arguments = ['/other'] }"))
	s.enact("a", rule("triggers = ['large']; decision = 'deny'"))
	s.enact("watched", rule("triggers = ['large']; decision = 'deny'; mode = 'monitor'"))
	s.enact("later", "active_from = 2999-01-01T00:00:00Z\n"+rule("triggers = ['large']; decision = 'deny'"))
	s.propose("proposed", rule("triggers = ['large']; decision = 'deny'"))
	matches, err := s.CheckTokens([]string{"migration", "large", "unheard"})
	check(t, err)
	equal(t, "the matches", string(call.Marshal(matches)), `[{"policy":"a@1","matched_triggers":["large"],"severity":"low","required_fields":[]},`+
		`{"policy":"b@1","matched_triggers":["migration"],"severity":"critical","required_fields":["/backup","/ticket"]}]`)
}
