// Package gate is the path of a call. Every front goes through Gate.Call, and there is no other way
// to call a tool, read a resource or get a prompt.
package gate

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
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

	mu    sync.RWMutex
	setup *Setup
}

// Call judges a request, records the decision, and runs the call if that gave it a permit.
func (g *Gate) Call(ctx context.Context, r *Request) call.Answer {
	target, refusal := g.find(ctx, r)
	if target == nil {
		return refusal
	}
	c := r.call(target)
	ticket, err := g.ledger.Ticket(c, r.State)
	if err != nil {
		return g.refuse(ctx, r, call.CodeBadState, call.ErrorAnswer(call.InvalidParams, err.Error()))
	}
	arrived := time.Now()
	for now, deadline := arrived, arrived.Add(target.setup.Hold); ; now = time.Now() {
		decision := target.judge(ctx, &call.Question{Call: c, Time: now})
		admission, err := g.ledger.Admit(ctx, ticket, decision)
		switch {
		case err != nil:
			return g.unrecorded(ctx, c.Kind, err)
		case admission.Permit != nil:
			return g.run(ctx, r.View, admission, ticket, g.screen(ctx, target.plan, c, ticket.ID(), r.Listener))
		case admission.State != ledger.Waiting || !g.hold(ctx, r.Present, ticket, admission, deadline):
			return answerFor(c.Kind, admission)
		}
		// The world, the rules and the caller's scopes may have changed while a person decided.
		if target, err = g.know(ctx, target.entry); err != nil {
			return g.unrecorded(ctx, c.Kind, err)
		}
		c = r.call(target)
	}
}

// run spends a permit, screens what comes back, and records the outcome.
func (g *Gate) run(ctx context.Context, view *upstream.View, admission ledger.Admission, ticket *ledger.Ticket, screen *screen) call.Answer {
	sent, outcome, err := view.Run(ctx, admission.Permit, screen)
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

// hold waits for a person, and reports whether the request changed before the deadline.
func (g *Gate) hold(ctx, present context.Context, ticket *ledger.Ticket, admission ledger.Admission, deadline time.Time) bool {
	g.log.Info("a call waits for review: see `tollgate pending`", "id", admission.Notice.ID, "rule", admission.Notice.Rule)
	ctx, done := context.WithDeadline(ctx, deadline)
	defer done()
	defer context.AfterFunc(present, done)()
	return g.ledger.Await(ctx, ticket) && present.Err() == nil
}
