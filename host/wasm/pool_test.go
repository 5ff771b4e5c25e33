package wasm

import (
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
)

func TestOnlyRulesWithLargeSnapshotsGetTheirOwnInstances(t *testing.T) {
	m := load(t, goGuest(t))
	instances := func(padding int) int {
		var rules []*Plugin
		roots := []string{"/a/", "/b/"}
		for _, root := range roots {
			rules = append(rules, configure(t, m, "", `{"root": "`+root+`", "padding": "`+strings.Repeat("x", padding)+`"}`))
		}
		for turn := range 6 {
			wantVerdict(t, rules[turn%2], `{"path": "`+roots[turn%2]+`x"}`, call.Allow)
		}
		return len(m.program.idle)
	}
	if small, large := instances(10), instances(worthAnInstance); small != 1 || large < 2 {
		t.Errorf("two small rules took %d instances, and two large ones %d", small, large)
	}
}
