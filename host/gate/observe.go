package gate

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// An Observer watches calls pass, and has no say in them. Its other methods get the context that Arrive returned.
type Observer interface {
	Arrive(ctx context.Context, r *Request) context.Context
	// Hold is told that the call waits for a person.
	Hold(ctx context.Context) (done func())
	// Send is told that a permit is being spent. The server is given the trace of the context that it returns.
	Send(ctx context.Context, target *call.Target, permitted call.Notice) (_ context.Context, done func(call.Answer, call.Outcome))
	// Leave gets a nil target if none was found, and a code if the call was refused before the rules.
	Leave(ctx context.Context, target *call.Target, refused call.Code, answer call.Answer)
}

// Observe sets the observer, before the first call.
func (g *Gate) Observe(o Observer) { g.observer = o }

type unobserved struct{}

func (unobserved) Arrive(ctx context.Context, _ *Request) context.Context { return ctx }

func (unobserved) Hold(context.Context) func() { return func() {} }

func (unobserved) Send(ctx context.Context, _ *call.Target, _ call.Notice) (context.Context, func(call.Answer, call.Outcome)) {
	return ctx, func(call.Answer, call.Outcome) {}
}

func (unobserved) Leave(context.Context, *call.Target, call.Code, call.Answer) {}
