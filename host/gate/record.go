package gate

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/replay"
)

// records reports whether the call is to be kept for replay, which it is once: a later round, or a resume, is the same call.
func (p *passage) records() bool {
	r := p.request
	if p.target.setup.Replay.Keep == 0 || !p.isPreview && (r.recorded || r.State != "" || r.joins != "") {
		return false
	}
	r.recorded = r.recorded || !p.isPreview
	return true
}

// record keeps for replay how q, whose witness is a tape, was last judged.
func (k *known) record(q *call.Question, id string) {
	take := replay.Take{ID: id, Question: q, Tape: q.Witness.(*replay.Tape), Rules: k.setup.Rules}
	if k.change != nil {
		take.Shown = k.shown
	}
	take.Vetoed = take.Tape.Denied() && k.entry.Vet(q.Call) != nil
	k.setup.Recorder.Add(k.setup.Replay, take)
}

// refuseHidden refuses a call to a hidden tool, and records it, since other rules may show the tool.
func (g *Gate) refuseHidden(ctx context.Context, r *Request, target *known) call.Answer {
	id := g.recordRefusal(ctx, r.Caller(), r.Name, call.CodeHiddenTool)
	if p := (passage{request: r, target: target}); r.made && p.records() {
		q := &call.Question{Call: r.call(target), Time: time.Now(), Witness: new(replay.Tape)}
		q.Witness.Decided(call.Decision{Verdict: call.Deny, Rule: policy.GatewayRule, Code: call.CodeHiddenTool})
		target.record(q, id)
	}
	return r.unknown()
}
