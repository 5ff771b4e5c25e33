package plugins_test

import (
	"slices"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	rules "github.com/tollgate-mcp/tollgate/host/policy"
)

func TestDeclaredVerdicts(t *testing.T) {
	_, facts := project(t)
	for _, c := range []struct {
		name, settings string
		want           []call.Verdict
	}{
		{"paths", `{"arguments":["/a"],"roots":["proj"]}`, []call.Verdict{deny, pass}},
		{"paths", `{"arguments":["/a"],"roots":["proj"],"match":"allow","existing":"review"}`, []call.Verdict{deny, review, allow}},
		{"shell", `{"arguments":["/a"],"commands":["ls"],"match":"allow"}`, []call.Verdict{deny, allow}},
		{"urls", `{"arguments":["/a"],"hosts":["*"],"otherwise":"review"}`, []call.Verdict{deny, review, pass}},
		{"require", `{"arguments":["/a"]}`, []call.Verdict{deny, pass}},
		{"confirm", `{"target":"/a","confirmation":"/b"}`, []call.Verdict{deny, pass}},
		{"match", `{"cases":[{"when":{"argument":"/a","exists":true},"verdict":"review"}],"otherwise":"pass"}`, []call.Verdict{deny, review, pass}},
		{"risk", `{"base":{"*":1},"tiers":[{"name":"any","from":0}]}`, []call.Verdict{deny, review}},
	} {
		p := standard(t, c.name, c.settings, facts)
		for _, verdict := range []call.Verdict{deny, review, allow, pass} {
			if p.MayVote(verdict) != slices.Contains(c.want, verdict) {
				t.Errorf("%s %s: MayVote(%v) is %t", c.name, c.settings, verdict, p.MayVote(verdict))
			}
		}
		set := rules.Set{Default: deny, Rules: []*rules.Rule{{Rule: &config.Rule{OnCall: true}, Judge: p.Plugin}}}
		if hidden := set.Plan(writer).Hidden(question(writer, `{}`).Caller); hidden != slices.Equal(c.want, []call.Verdict{deny, pass}) {
			t.Errorf("%s %s: hidden is %t", c.name, c.settings, hidden)
		}
	}
}
