package policy

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

var (
	toolNames = []string{"read", "write", "remove"}
	verdicts  = rapid.SampledFrom([]call.Verdict{call.Deny, call.Review, call.Allow})
)

// guests returns real policies: "prefix" allows paths under /in/, "early" passes, and "bad" traps on request or else allows.
func guests(t *testing.T) map[string]*wasm.Plugin {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	binary, err := os.ReadFile("../wasm/testdata/guests.wasm")
	must(err)
	engine, err := wasm.NewEngine(t.TempDir())
	must(err)
	t.Cleanup(func() { engine.Close() })
	module, err := engine.Load(t.Context(), binary, 0)
	must(err)
	plugins := map[string]*wasm.Plugin{}
	for _, entry := range []string{"prefix", "early", "bad"} {
		plugins[entry], err = module.Configure(t.Context(), wasm.Setup{Entry: entry, Settings: jsontree.MustParse(`{"root":"/in/"}`)})
		must(err)
	}
	return plugins
}

// A scene is a call, and rules with the vote that each should cast on it.
type scene struct {
	set      Set
	question *call.Question
	votes    map[*Rule]call.Verdict
}

func drawScene(t *rapid.T, plugins map[string]*wasm.Plugin) scene {
	tool, inside, trap := rapid.SampledFrom(toolNames).Draw(t, "tool"), rapid.Bool().Draw(t, "inside"), rapid.Bool().Draw(t, "trap")
	arguments := fmt.Sprintf(`{"path":%q,"do":%q}`, map[bool]string{true: "/in/a", false: "/out/a"}[inside], map[bool]string{true: "trap"}[trap])
	s := scene{set: Set{Default: verdicts.Draw(t, "default")}, votes: map[*Rule]call.Verdict{}, question: &call.Question{Call: &call.Call{
		Target:    call.NewTool("files", call.Digest{}, tool, jsontree.MustParse("{}")),
		Caller:    call.NewCaller("local", []string{"held"}, nil, ""),
		Arguments: jsontree.MustParse(arguments),
	}}}
	allowIf := map[bool]call.Verdict{true: call.Allow, false: call.Deny}
	for i := range rapid.IntRange(0, 6).Draw(t, "rules") {
		entry := rapid.SampledFrom([]string{"", "", "", "prefix", "early", "bad"}).Draw(t, "policy")
		rule := &Rule{Judge: plugins[entry], Rule: &config.Rule{
			Name: fmt.Sprint("rule ", i), Decision: verdicts.Draw(t, "decision"), OnCall: true,
			Review: config.Review{Approvers: rapid.IntRange(0, 2).Draw(t, "approvers")},
		}}
		vote := map[string]call.Verdict{"": rule.Decision, "prefix": allowIf[inside], "early": call.Pass, "bad": allowIf[!trap]}[entry]
		named := rapid.SampledFrom(toolNames).Draw(t, "named")
		switch rapid.IntRange(0, 7).Draw(t, "selector") {
		case 0, 1:
			if rule.Tools = []config.Pattern{{Text: named}}; named != tool {
				vote = call.Pass
			}
		case 2:
			if rule.Except = []config.Pattern{{Text: named}}; named == tool {
				vote = call.Pass
			}
		case 3:
			rule.Principals, rule.RequireScopes, vote = []string{"another"}, []string{"lacking"}, call.Pass
		case 4:
			rule.RequireScopes = []string{"held"}
		case 5:
			rule.RequireScopes, vote = []string{"held", "lacking"}, call.Deny
		}
		s.set.Rules, s.votes[rule] = append(s.set.Rules, rule), vote
	}
	return s
}

func (s scene) judge(t *rapid.T) (d call.Decision, hidden bool) {
	plan := s.set.Plan(s.question.Target)
	return plan.Judge(t.Context(), s.question), plan.Hidden(s.question.Caller)
}

func TestTheStrictestVoteWinsInAnyOrder(t *testing.T) {
	plugins := guests(t)
	rapid.Check(t, func(t *rapid.T) {
		s := drawScene(t, plugins)
		cast := map[call.Verdict][]string{}
		for _, rule := range s.set.Rules {
			cast[s.votes[rule]] = append(cast[s.votes[rule]], rule.Name)
		}
		want, by := s.set.Default, []string{DefaultRule}
		for _, verdict := range []call.Verdict{call.Allow, call.Review, call.Deny} {
			if cast[verdict] != nil {
				want, by = verdict, cast[verdict]
			}
		}
		s.set.Rules = rapid.Permutation(s.set.Rules).Draw(t, "order")
		d, _ := s.judge(t)
		if d.Verdict != want || !slices.Contains(by, d.Rule) || (d.Code == call.CodeNoMatch) != (by[0] == DefaultRule) {
			t.Fatalf("got %+v, want %v by one of %q", d, want, by)
		}
		var demanded []string
		for _, demand := range d.Demands {
			demanded = append(demanded, demand.Rule)
		}
		if slices.Sort(demanded); want == call.Review && !slices.Equal(demanded, by) || want != call.Review && demanded != nil {
			t.Fatalf("%v by %q has the demands of %q", want, by, demanded)
		}
		if account := NewAccount(s.set.Plan(s.question.Target).Poll(t.Context(), s.question, true)); account.Verdict != d.Verdict || account.Rule != d.Rule {
			t.Fatalf("explained as %+v, but judged as %+v", account, d)
		}
	})
}

func TestAMonitoredRuleChangesNothing(t *testing.T) {
	plugins := guests(t)
	rapid.Check(t, func(t *rapid.T) {
		s := drawScene(t, plugins)
		for _, rule := range s.set.Rules {
			rule.Monitor = rapid.Bool().Draw(t, "monitor")
		}
		with, hiddenWith := s.judge(t)
		s.set.Rules = slices.DeleteFunc(s.set.Rules, func(r *Rule) bool { return r.Monitor })
		without, hiddenWithout := s.judge(t)
		if with.Monitored = nil; !reflect.DeepEqual(with, without) || hiddenWith != hiddenWithout {
			t.Fatalf("with monitored rules: %+v, hidden %v\nwithout: %+v, hidden %v", with, hiddenWith, without, hiddenWithout)
		}
	})
}

func TestAHiddenToolIsDeniedForAnyArguments(t *testing.T) {
	plugins := guests(t)
	rapid.Check(t, func(t *rapid.T) {
		s := drawScene(t, plugins)
		d, hidden := s.judge(t)
		fixed := !slices.ContainsFunc(s.set.Rules, func(r *Rule) bool { return r.Judge != nil })
		if denied := d.Verdict == call.Deny; hidden && !denied || fixed && denied && !hidden {
			t.Fatalf("hidden is %v, and the decision %+v", hidden, d)
		}
	})
}

func TestNeitherRuleNorPolicyLoosensTheOthersTerms(t *testing.T) {
	for _, c := range []struct {
		rule   config.Review
		policy wasm.Output
		want   string
	}{
		{config.Review{}, wasm.Output{}, "[] 1 15m0s"},
		{config.Review{Role: "lead", Approvers: 2, TTL: time.Hour}, wasm.Output{}, "[lead] 2 1h0m0s"},
		{config.Review{}, wasm.Output{Role: "legal", Approvers: 3, TTL: time.Minute}, "[legal] 3 1m0s"},
		{config.Review{Role: "lead", Approvers: 2, TTL: time.Minute}, wasm.Output{Role: "legal", Approvers: 1, TTL: time.Hour}, "[lead legal] 2 1m0s"},
		{config.Review{Role: "lead", Approvers: 1, TTL: time.Hour}, wasm.Output{Role: "lead", Approvers: 2, TTL: time.Minute}, "[lead] 2 1m0s"},
	} {
		c.policy.Verdict = call.Review
		d := (&Vote{Output: c.policy, rule: &Rule{Rule: &config.Rule{Review: c.rule}}}).demand()
		if got := fmt.Sprint(d.Roles, d.Approvers, d.TTL); got != c.want {
			t.Errorf("%+v with %+v: got %s, want %s", c.rule, c.policy, got, c.want)
		}
	}
}
