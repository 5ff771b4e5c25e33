// Package gate is the path of a call. Every front goes through Gate.Call, and there is no other way to a server.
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

	mu    sync.RWMutex
	rules *rules
}

// A Request is a call as a client sends it, with the tool under its listed name.
type Request struct {
	Name string
	// Caller is asked again after a wait, since a reload may have changed its scopes.
	Caller          func() *call.Caller
	Arguments, Meta jsontree.Value
	// Listener is nil for a caller that only waits for the answer.
	Listener call.Listener
	// Present ends when the client has left. A call that is running goes on, but none waits for a person after that.
	Present context.Context
}

func (r *Request) call(tool *upstream.Tool) *call.Call {
	return &call.Call{Target: tool.Target, Caller: r.Caller(), Arguments: r.Arguments, Meta: r.Meta}
}

// Call judges a request, records the decision, and runs the call if that gave it a permit.
func (g *Gate) Call(ctx context.Context, r Request) call.Answer {
	tool := g.executor.Find(ctx, r.Name)
	rules, err := g.awaitRules(ctx)
	if err != nil {
		return call.ErrorAnswer(call.InternalError, err.Error())
	}
	if tool == nil {
		return g.unknown(ctx, r, call.CodeUnknownTool)
	}
	plan, c := g.plan(rules, tool), r.call(tool)
	if plan.Hidden(c.Caller) {
		return g.unknown(ctx, r, call.CodeHiddenTool)
	}
	ticket, arrived := ledger.NewTicket(c), time.Now()
	for now := arrived; ; now = time.Now() {
		decision := plan.Judge(ctx, &call.Question{Call: c, Time: now})
		admission, err := g.ledger.Admit(ctx, ticket, decision)
		switch {
		case err != nil:
			return g.unrecorded(ctx, err)
		case admission.Permit != nil:
			return g.run(ctx, admission, ticket, g.screen(ctx, plan, c, ticket.ID(), r.Listener))
		case admission.State != ledger.Waiting || !g.hold(ctx, r.Present, ticket, admission, arrived.Add(rules.Hold)):
			return answerFor(admission)
		}
		plan, c = g.plan(g.current(), tool), r.call(tool) // the world and the rules may have changed while a person decided
	}
}

// run spends a permit, screens what comes back, and records the outcome.
func (g *Gate) run(ctx context.Context, admission ledger.Admission, ticket *ledger.Ticket, screen *screen) call.Answer {
	answer, outcome, err := g.executor.Run(ctx, admission.Permit, screen)
	if err != nil {
		answer = unanswered(admission.Notice, outcome, err)
	} else {
		answer = screen.answer(answer, outcome)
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
