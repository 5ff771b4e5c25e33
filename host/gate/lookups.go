package gate

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/uri"
)

// Neither of these requests runs or reads anything, so they take no permit.
// They still tell a caller something, so each is open only where the rules leave the thing itself open.

// Subscribe passes on the updates of a resource that the caller could read, until ctx ends.
func (g *Gate) Subscribe(ctx context.Context, r *Request) call.Answer {
	target, refusal := g.find(ctx, r)
	if target == nil {
		return refusal
	}
	c := r.call(target)
	d, _, err := g.foresee(ctx, target.plan, &call.Question{Call: c, Time: time.Now()})
	if err != nil {
		return g.unrecorded(ctx, c.Kind, err)
	}
	if d.Verdict == call.Deny {
		return g.refuse(ctx, r, d.Code, denial(c.Kind, call.Notice{Verdict: call.Deny, Rule: d.Rule, Code: d.Code, Reason: d.Reason}))
	}
	if err := g.ledger.RecordFor(ctx, c.Caller, "subscribe", map[string]string{"principal": c.Caller.Principal, "server": c.Server, "uri": c.Name}); err != nil {
		return g.unrecorded(ctx, c.Kind, err)
	}
	return orError(r.View.Subscribe(ctx, c.Target, target.entry.Own, &updates{r.Listener, ctx, g, c.Target, r.Caller}))
}

// updates judges each update as a read, since it may name a part of the resource, and the rules may have changed.
type updates struct {
	call.Listener // the client's

	ctx        context.Context
	gate       *Gate
	subscribed *call.Target
	caller     func() *call.Caller
}

// Notify passes on an update unless the rules deny its resource.
func (u *updates) Notify(method string, params jsontree.Value) {
	if u.gate.mayRead(u.ctx, u.subscribed, u.caller(), params.Get("uri").AsString()) {
		u.Listener.Notify(method, params)
	}
}

// mayRead reports whether the rules stop short of denying a read of a URI from the target's server.
func (g *Gate) mayRead(ctx context.Context, target *call.Target, caller *call.Caller, address string) bool {
	name, address, err := uri.Normalize(address)
	if err != nil {
		return false
	}
	if name != target.Name || target.Kind != call.KindResource {
		target = call.NewTarget(call.KindResource, target.Server, target.Identity, name, upstream.NoDefinition)
	}
	read := &call.Call{Target: target, Caller: caller, Arguments: call.ResourceArguments(address)}
	return g.current().Rules.Plan(target).Judge(ctx, &call.Question{Call: read, Time: time.Now()}).Verdict != call.Deny
}

// Complete asks for completions of an argument of a prompt or template that the caller is shown, and screens them.
// Params is the client's, in which ref names it.
func (g *Gate) Complete(ctx context.Context, r *Request, params jsontree.Value) call.Answer {
	target, refusal := g.find(ctx, r)
	if target == nil {
		return refusal
	}
	c, ref := r.call(target), params.Get("ref")
	own := jsontree.Member{Name: "ref", JSON: call.Marshal(map[string]string{"type": ref.Get("type").AsString(), r.refKey(): target.entry.Own})}
	kept := func(name string) jsontree.Member { return jsontree.Member{Name: name, JSON: params.Get(name).Raw()} }
	meta := jsontree.Member{Name: "_meta", JSON: call.Stamp{}.Meta(params.Get("_meta")).Raw()} // a completion is no call, and has no stamp
	written, err := jsontree.Parse(jsontree.Value{}.AppendWith(nil, own, kept("argument"), kept("context"), meta))
	if err != nil {
		return call.ErrorAnswer(call.InvalidParams, err.Error())
	}
	screen := g.screen(ctx, target.plan, c, "", nil, r.Listener)
	answer := orError(r.View.Complete(ctx, c.Target, written, screen))
	return screen.answer(g.withoutDenied(ctx, c, target.entry.Own, written, answer), call.Executed)
}

func (r *Request) refKey() string {
	if r.Family.Kind == call.KindPrompt {
		return "name"
	}
	return "uri"
}

func orError(answer call.Answer, err error) call.Answer {
	if err != nil {
		return call.ErrorAnswer(call.InternalError, err.Error())
	}
	return answer
}
