package gate

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// arrive counts a call before it looks at the drain, so that Drain sees every call that does not see it.
func (g *Gate) arrive(ctx context.Context, r *Request) context.Context {
	g.inFlight.Add(1)
	return g.observer.Arrive(ctx, r)
}

func (g *Gate) leave(ctx context.Context, r *Request, answer *call.Answer) {
	g.observer.Leave(ctx, r.target, r.refused, *answer)
	g.inFlight.Add(-1)
}

// InFlight returns how many calls are being judged, held or run.
func (g *Gate) InFlight() int64 { return g.inFlight.Load() }

// Drain refuses new calls from now on, answers "pending" to the held ones, and returns when none is left or ctx ends.
func (g *Gate) Drain(ctx context.Context) {
	for g.shut(); g.InFlight() > 0 && ctx.Err() == nil; {
		time.Sleep(5 * time.Millisecond)
	}
}

// Draining reports whether Drain has been called.
func (g *Gate) Draining() bool { return g.open.Err() != nil }

// Drained reports whether a drain has seen every call to its end, so that only answers are left to write.
func (g *Gate) Drained() bool { return g.Draining() && g.InFlight() == 0 }

func (g *Gate) turnAway(ctx context.Context, r *Request) call.Answer {
	n := call.Notice{Verdict: call.Deny, Rule: policy.GatewayRule, Code: call.CodeDraining, Reason: "tollgate is shutting down"}
	return g.refuse(ctx, r, n.Code, n.Answer(r.Family.Kind, "This call did not run, because tollgate is shutting down. It is safe to call it again."))
}
