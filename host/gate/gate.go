// Package gate is the path of a call. Every front goes through Gate.Call, and there is no other way
// to call a tool, read a resource or get a prompt.
package gate

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// A Gate joins the rules, the ledger and the executor.
type Gate struct {
	ledger   *ledger.Ledger
	executor *upstream.Executor
	log      *slog.Logger
	loaded   chan struct{} // closed by the first Configure
	prompts  sync.Map      // the ids of the requests that a client is being asked about

	observer Observer
	inFlight atomic.Int64
	open     context.Context // until a drain
	shut     context.CancelFunc

	mu    sync.RWMutex
	setup *Setup
}

// Call judges a request, records the decision, and runs the call if that gave it a permit.
func (g *Gate) Call(ctx context.Context, r *Request) (answer call.Answer) {
	if r.Name == call.ResumeTool && r.Family == rpc.Tools {
		return g.resume(ctx, r)
	}
	ctx = g.arrive(ctx, r)
	defer g.leave(ctx, r, &answer)
	if g.Draining() && r.State == "" { // a further round belongs to a call that is in flight
		return g.turnAway(ctx, r)
	}
	r.made = true
anew:
	target, refusal := g.find(ctx, r)
	if target == nil {
		return refusal
	}
	c := r.call(target)
	ticket, refusal := g.ticket(ctx, r, c)
	if ticket == nil {
		return refusal
	}
	arrived := time.Now()
	for now, deadline := arrived, arrived.Add(target.setup.Hold); ; now = time.Now() {
		admission, err := g.admit(ctx, r, target, &call.Question{Call: c, Time: now}, ticket)
		if errors.Is(err, ledger.ErrStale) {
			if target, err = g.catchUp(ctx, target); err == nil {
				continue
			}
		}
		switch r.witness(admission); {
		case err != nil && r.State != "":
			return stopped(c.Kind, *g.unrecorded(ctx, c.Kind, err).Notice)
		case err != nil:
			return g.unrecorded(ctx, c.Kind, err)
		case admission.State == ledger.Denied && r.State != "":
			return stopped(c.Kind, admission.Notice)
		case admission.Permit != nil:
			answer = g.run(ctx, r.View, admission, ticket, g.screen(ctx, target.plan, c, ticket.ID(), admission.Marks, r.Listener))
			if r.overtaken(target, answer) {
				goto anew
			}
			return answer
		case admission.State == ledger.Shared:
			return g.shared(ctx, target.plan, c, admission)
		case admission.State != ledger.Waiting:
			return answerFor(c.Kind, admission)
		}
		if answer, changed := g.hold(ctx, r, c, ticket, admission, deadline); !changed {
			return answer
		}
		// The world, the rules and the caller's scopes may have changed while a person decided.
		if target, err = g.know(ctx, target.entry); err != nil {
			return g.unrecorded(ctx, c.Kind, err)
		}
		before := c.Profile
		if c = r.call(target); c.Profile != before {
			ticket = g.ledger.Join(c, admission.Notice.ID) // which the ledger will find is for another call
		}
	}
}

// run spends a permit, screens what comes back, and records the outcome.
func (g *Gate) run(ctx context.Context, view *upstream.View, admission ledger.Admission, ticket *ledger.Ticket, screen *screen) call.Answer {
	defer g.ledger.Abandon(ticket) // after a panic, or its lease would be renewed for ever
	sending, done := g.observer.Send(ctx, screen.call.Target, admission.Notice)
	sent, outcome, err := view.Run(sending, admission.Permit, screen)
	done(sent, outcome)
	var answer call.Answer
	if err != nil {
		answer = unanswered(screen.call.Kind, admission.Notice, outcome, err)
	} else {
		answer = screen.answer(sent, outcome)
	}
	if outcome == call.InputRequired && answer.Outcome() == outcome {
		state := g.ledger.Continue(ticket, sent.Outline().Get("requestState").Raw())
		return answer.With(jsontree.Member{Name: "requestState", JSON: jsontree.AppendQuote(nil, state)})
	} else if outcome == call.InputRequired {
		outcome = call.Failed // its question was withheld, so it cannot go on
	}
	if err := g.ledger.Finish(ticket, outcome, answer); err != nil {
		g.log.Error("the outcome of a call could not be recorded", "id", ticket.ID(), "outcome", outcome, "cause", err)
	}
	return answer
}

// hold waits for a person. If the request has not changed by the deadline, it returns the answer to give.
func (g *Gate) hold(ctx context.Context, r *Request, c *call.Call, ticket *ledger.Ticket, admission ledger.Admission, deadline time.Time) (_ call.Answer, changed bool) {
	id := admission.Notice.ID
	g.log.Info("a call waits for review: see `tollgate pending`", "id", id, "rule", admission.Notice.Rule)
	prompt := g.prompt(ctx, r, id)
	if prompt != nil && r.Listener.Peer().Modern() {
		return promptRound(c, id, prompt), false
	}
	ctx, done := context.WithDeadline(ctx, deadline)
	defer done()
	defer context.AfterFunc(r.Present, done)()
	defer context.AfterFunc(g.open, done)()
	defer g.observer.Hold(ctx)()
	if prompt != nil && ctx.Err() == nil {
		go g.ask(ctx, r.Listener, id, prompt)
	}
	if g.ledger.Await(ctx, ticket) && r.Present.Err() == nil {
		return call.Answer{}, true
	}
	return answerFor(c.Kind, admission), false
}
