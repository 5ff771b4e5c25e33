package gate

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// A passage is one call on its way through the gate.
type passage struct {
	request *Request
	target  *known // under the rules that last judged it
	call    *call.Call
	ticket  *ledger.Ticket
	// deadline ends its wait for a person. It is counted from when the call was first judged.
	deadline time.Time
	// isPreview says that it is not the request's call, but the preview of that.
	isPreview bool
}

// begin returns a request's passage, or else one with no ticket, and the answer.
func (g *Gate) begin(ctx context.Context, r *Request) (p passage, refusal call.Answer) {
	p.request, r.made = r, true
	if p.target, refusal = g.find(ctx, r); p.target != nil {
		p.call = r.call(p.target)
		p.ticket, refusal = g.ticket(ctx, r, p.call)
	}
	return p, refusal
}

// hold waits for a person. It reports whether the call is to be judged again, or else returns the answer to give.
func (g *Gate) hold(ctx context.Context, p *passage, admission ledger.Admission) (_ call.Answer, again bool) {
	r, id := p.request, admission.Notice.ID
	g.log.Info("a call waits for review: see `tollgate pending`", "id", id, "rule", admission.Notice.Rule)
	prompt := g.prompt(ctx, r, id)
	if prompt != nil && r.Listener.Peer().Modern() {
		return promptRound(p.call, id, prompt), false
	}
	if !g.await(ctx, p, id, prompt) {
		return answerFor(p.call.Kind, admission), false
	}
	// The world, the rules and the caller's scopes may have changed while a person decided.
	target, err := g.know(ctx, p.target.entry)
	if err != nil {
		return g.unrecorded(ctx, p.call.Kind, err), false
	}
	before := p.call.Profile
	if p.target, p.call = target, r.call(target); p.call.Profile != before {
		p.ticket = g.ledger.Join(p.call, id) // which the ledger will find is for another call
	}
	return call.Answer{}, true
}

// await reports whether the request with the given id has changed in time, with its client still there.
func (g *Gate) await(ctx context.Context, p *passage, id string, prompt []byte) bool {
	r := p.request
	ctx, done := context.WithDeadline(ctx, p.deadline)
	defer done()
	defer context.AfterFunc(r.Present, done)()
	defer context.AfterFunc(g.open, done)()
	defer g.observer.Hold(ctx)()
	if prompt != nil && ctx.Err() == nil {
		go g.ask(ctx, r.Listener, id, prompt)
	}
	return g.ledger.Await(ctx, p.ticket) && r.Present.Err() == nil
}

// notRun answers a call that has no permit and nothing to wait for.
func (g *Gate) notRun(ctx context.Context, p *passage, admission ledger.Admission, err error) call.Answer {
	switch kind, laterRound := p.call.Kind, p.request.State != ""; {
	case err != nil && laterRound:
		return stopped(kind, *g.unrecorded(ctx, kind, err).Notice)
	case err != nil:
		return g.unrecorded(ctx, kind, err)
	case admission.State == ledger.Denied && laterRound:
		return stopped(kind, admission.Notice)
	case admission.State == ledger.Shared:
		return g.shared(ctx, p.target.plan, p.call, admission)
	default:
		return answerFor(kind, admission)
	}
}
