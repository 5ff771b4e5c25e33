package plugins_test

import (
	"os"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
	rules "github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/replay"
)

func TestRulesShareFactsForOneDecisionOnly(t *testing.T) {
	d, facts := project(t)
	looks := 0
	counted := grants{"path": func(arg []byte) ([]byte, error) {
		looks++
		return facts["path"](arg)
	}}
	rule := &rules.Rule{
		Rule:  &config.Rule{OnCall: true},
		Judge: standard(t, "paths", d.expand(`{"arguments":["/v"],"roots":["@/proj"],"match":"allow"}`), counted).Plugin,
	}
	plan := (&rules.Set{Rules: []*rules.Rule{rule, rule, rule}}).Plan(reader)
	q := question(reader, d.expand(`{"v":"@/proj/later/a.txt"}`))
	looks = 0
	if got := plan.Judge(t.Context(), q); got.Verdict != allow || looks != 1 {
		t.Errorf("three rules give %v after %d looks at the disk, want allow after 1", got.Verdict, looks)
	}

	if err := os.Symlink(string(d), d.expand("@/proj/later")); err != nil {
		t.Fatal(err)
	}
	if got := plan.Judge(t.Context(), q); got.Verdict != deny {
		t.Errorf("the same question gives %v once a link leads out", got.Verdict)
	}

	playback := new(replay.Playback)
	q.Witness, looks = playback, 0
	if plan.Judge(t.Context(), q); looks != 0 || len(playback.Missed) != 1 {
		t.Errorf("a replay looks at the disk %d times, and misses %q", looks, playback.Missed)
	}
}
