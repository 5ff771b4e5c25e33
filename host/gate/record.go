package gate

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/replay"
)

// records reports whether the request is to be kept for replay, which it is once: a later round, or a resume, is the same call.
func (r *Request) records(target *known) bool {
	return target.setup.Replay.Keep > 0 && !r.recorded && r.State == "" && r.joins == ""
}

// record watches how q is judged, and returns what keeps that for replay.
func (k *known) record(q *call.Question, id string) (keep func()) {
	take := replay.Take{ID: id, Question: q, Tape: new(replay.Tape), Rules: k.setup.Rules}
	q.Witness = take.Tape
	return func() {
		if q.Witness = nil; k.change != nil {
			take.Shown = k.shown
		}
		take.Vetoed = take.Tape.Denied() && k.entry.Vet(q.Call) != nil
		k.setup.Recorder.Add(k.setup.Replay, take)
	}
}

// refuseHidden refuses a call to a hidden tool, and records it, since other rules may show the tool.
func (g *Gate) refuseHidden(ctx context.Context, r *Request, target *known) call.Answer {
	id := g.recordRefusal(ctx, r.Caller(), r.Name, call.CodeHiddenTool)
	if r.made && r.records(target) {
		q := &call.Question{Call: r.call(target), Time: time.Now()}
		defer target.record(q, id)()
		q.Witness.Decided(call.Decision{Verdict: call.Deny, Rule: policy.GatewayRule, Code: call.CodeHiddenTool})
	}
	return r.unknown()
}
