package policy

import (
	"fmt"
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

var someTokens = rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 2, rapid.ID)

func drawTokenScene(t *rapid.T) scene {
	s := scene{set: Set{Default: verdicts.Draw(t, "default")}, question: &call.Question{
		Call:   &call.Call{Target: call.NewTool("files", call.Digest{}, "write", jsontree.MustParse("{}")), Caller: call.NewCaller("local", nil, nil, "")},
		Tokens: someTokens.Draw(t, "given"), Past: call.Past{Marks: someTokens.Draw(t, "marks")},
	}}
	rarely := func(what string) bool { return rapid.IntRange(0, 4).Draw(t, what) == 0 }
	for i := range rapid.IntRange(0, 6).Draw(t, "rules") {
		r := &config.Rule{
			Name: fmt.Sprint("rule ", i), OnCall: true, Monitor: rarely("monitor"), Decision: call.Verdict(rapid.IntRange(0, 3).Draw(t, "decision")),
			Triggers: someTokens.Draw(t, "triggers"), Tokens: someTokens.Draw(t, "tokens"),
		}
		if rarely("lasts") {
			r.Lasts = time.Hour
		}
		if rarely("elsewhere") {
			r.Principals = []string{"another"}
		}
		if rarely("fallback") {
			r.Fallback = &call.Fallback{Kind: call.PickAlternative, Action: r.Name}
		}
		if rarely("limit") {
			if r.Limit = (&config.Limit{Name: r.Name, Max: call.One, Per: config.PerPrincipal}); rapid.Bool().Draw(t, "exceeded") {
				s.question.Exceeded = append(s.question.Exceeded, r.Name)
			}
		}
		s.set.Rules = append(s.set.Rules, &Rule{Rule: r})
	}
	return s
}

// plainly works out a decision as the manual words it.
func (s scene) plainly() (verdict call.Verdict, tokens, uncovered, marks []string) {
	q := s.question
	rules := slices.DeleteFunc(slices.Clone(s.set.Rules), func(r *Rule) bool { return r.Monitor || r.Principals != nil })
	tokens, verdict = q.Tokens, call.Pass
	for _, r := range rules {
		if len(r.Triggers) == 0 && r.Limit == nil && r.Lasts == 0 {
			tokens = sorted(tokens, r.Tokens)
		}
	}
	uncovered = sorted(tokens)
	for _, r := range rules {
		uncovered = slices.DeleteFunc(uncovered, func(token string) bool { return slices.Contains(r.Triggers, token) })
		present := func(token string) bool { return slices.Contains(tokens, token) || slices.Contains(q.Marks, token) }
		if (len(r.Triggers) == 0 || slices.ContainsFunc(r.Triggers, present)) && (r.Limit == nil || slices.Contains(q.Exceeded, r.Name)) {
			if verdict = min(verdict, r.Decision); r.Lasts > 0 {
				marks = sorted(marks, r.Tokens)
			}
		}
	}
	if verdict == call.Pass || len(uncovered) > 0 {
		verdict = min(verdict, s.set.Default)
	}
	if verdict == call.Deny {
		marks = nil
	}
	return verdict, sorted(tokens), uncovered, marks
}

func TestTokensMarksAndLimitsDecideAlikeInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawTokenScene(t)
		want := fmt.Sprint(s.plainly())
		s.set.Rules = rapid.Permutation(s.set.Rules).Draw(t, "order")
		d, hidden := s.judge(t)
		var marks []string
		for _, mark := range d.Marks {
			marks = append(marks, mark.Token)
		}
		if got := fmt.Sprint(d.Verdict, d.Tokens, d.Uncovered, sorted(marks)); got != want || hidden && d.Verdict != call.Deny {
			t.Fatalf("got %s, hidden %v; want %s", got, hidden, want)
		}
	})
}

func TestAMonitoredRuleGivesAndCoversNoTokenAndNamesNoFallback(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawTokenScene(t)
		with, _ := s.judge(t)
		s.set.Rules = slices.DeleteFunc(s.set.Rules, func(r *Rule) bool { return r.Monitor })
		without, _ := s.judge(t)
		if with.Monitored, with.Basis, without.Basis = nil, nil, nil; !reflect.DeepEqual(with, without) {
			t.Fatalf("with monitored rules: %+v\nwithout: %+v", with, without)
		}
	})
}

func TestAPolicysFallbackIsOneOfTheFiveAndYieldsToTheRules(t *testing.T) {
	for _, c := range []struct {
		policy string
		rule   *call.Fallback
		want   string
	}{
		{`"keep_current_state"`, nil, call.KeepCurrentState},
		{`{"kind":"delegate_to","policy_path":"a"}`, nil, call.DelegateTo},
		{`"keep_current_state"`, &call.Fallback{Kind: call.Block}, call.Block},
		{`"run it anyway"`, &call.Fallback{Kind: call.Block}, "a fault"},
	} {
		vote, got := Vote{Output: wasm.Output{Verdict: call.Review, Fallback: []byte(c.policy)}, rule: &Rule{Rule: &config.Rule{Fallback: c.rule}}}, "a fault"
		if vote.checkFallback() == nil {
			got = fallbackOf(call.Review, []Vote{vote}).Kind
		}
		if got != c.want {
			t.Errorf("%s under %v gives %s, want %s", c.policy, c.rule, got, c.want)
		}
	}
}

func TestKeysThatDifferStayApart(t *testing.T) {
	seen := map[string]string{}
	for _, key := range []string{"1", "-1", "10", "1.5", "15", "1-5", "a", "á", "ab", "a.b", "9007199254740992", "9007199254740993", "{false 1 0}"} {
		if other, taken := seen[oneSpelling(key)]; taken {
			t.Errorf("%q and %q share a budget", key, other)
		}
		seen[oneSpelling(key)] = key
	}
	for a, b := range map[string]string{"é": "E\u0301", "straße": "STRAẞE", "K": "\u212a", "４２": "42.0", "ς": "Σ"} {
		if oneSpelling(a) != oneSpelling(b) {
			t.Errorf("%q and %q split a budget", a, b)
		}
	}
}
