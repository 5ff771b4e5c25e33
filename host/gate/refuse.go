package gate

import (
	"context"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/replay"
	"github.com/tollgate-mcp/tollgate/host/uri"
)

// These refuse a request before any rule has seen it.

func (g *Gate) refuse(ctx context.Context, r *Request, code call.Code, answer call.Answer) call.Answer {
	r.refused = code
	g.recordRefusal(ctx, r.Caller(), r.Name, code)
	return answer
}

// RecordMalformed logs a message that a front refused to read.
func (g *Gate) RecordMalformed(ctx context.Context, caller *call.Caller, name string) {
	g.recordRefusal(ctx, caller, name, call.CodeMalformed)
}

func (g *Gate) recordRefusal(ctx context.Context, caller *call.Caller, name string, code call.Code) (id string) {
	if strings.ContainsAny(name, "@?#") { // these parts of a URI may be secret, like arguments
		name, _, _ = uri.Normalize(name)
	}
	id, err := g.ledger.Refuse(context.WithoutCancel(ctx), caller, name, code)
	if err != nil {
		g.log.Error("a refusal could not be recorded", "cause", err)
	}
	return id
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
