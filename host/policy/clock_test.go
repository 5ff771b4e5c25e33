package policy

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

func TestTheRulesOfADecisionShareItsTime(t *testing.T) {
	defer func(old time.Duration) { maxDecisionTime = old }(maxDecisionTime)
	maxDecisionTime = time.Nanosecond
	plugins := guests(t)
	q := &call.Question{Call: &call.Call{
		Target:    call.NewTool("files", call.Digest{}, "read", jsontree.MustParse("{}")),
		Caller:    call.NewCaller("local", nil, nil, ""),
		Arguments: jsontree.MustParse(`{"path":"/in/a","do":"loop"}`),
	}}
	for monitor, want := range map[bool]call.Code{false: wasm.CodeTimeout, true: call.CodePolicy} {
		set := Set{Rules: []*Rule{
			{Judge: plugins["bad"], Rule: &config.Rule{Name: "slow", OnCall: true, Monitor: monitor}},
			{Judge: plugins["prefix"], Rule: &config.Rule{Name: "next", OnCall: true}},
		}}
		if _, votes := set.Plan(q.Target).Poll(t.Context(), q, false); votes[0].Code != wasm.CodeOutOfFuel || votes[1].Code != want {
			t.Errorf("with monitor %v, the codes are %q and %q, want %q last", monitor, votes[0].Code, votes[1].Code, want)
		}
	}
}
