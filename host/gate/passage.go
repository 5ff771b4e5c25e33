package gate

import (
	"context"
	"strings"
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

// ticket returns a request's passage through the ledger, or else the answer.
func (g *Gate) ticket(ctx context.Context, r *Request, c *call.Call) (ticket *ledger.Ticket, _ call.Answer) {
	var err error
	if strings.HasPrefix(r.State, promptMark) {
		err = g.takeResponse(ctx, r, c)
	}
	if r.joins != "" && r.State == "" {
		return g.ledger.Join(c, r.joins), call.Answer{}
	}
	if err == nil {
		ticket, err = g.ledger.Ticket(c, r.State)
	}
	if err != nil {
		return nil, g.refuse(ctx, r, call.CodeBadState, call.ErrorAnswer(call.InvalidParams, err.Error()))
	}
	if r.IdempotencyKey != "" {
		if err := g.ledger.SetKey(ticket, r.IdempotencyKey); err != nil {
			return nil, g.refuse(ctx, r, call.CodeMalformed, call.ErrorAnswer(call.InvalidParams, err.Error()))
		}
	}
	return ticket, call.Answer{}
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

// overtaken reports whether a reload replaced the call's server just before it could be sent. Such a call is judged anew,
// as if it had come a moment later, unless it is tied to the old server by an approval or an earlier round.
func (r *Request) overtaken(target *known, answer call.Answer) bool {
	n := answer.Notice
	return n != nil && n.Outcome == call.NotSent && n.Code != ledger.CodeApproved && r.State == "" && r.View.Replaced(target.entry)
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
