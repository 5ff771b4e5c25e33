// Package gate is the path of a call. Every front goes through Gate.Call, and there is no other way
// to call a tool, read a resource or get a prompt.
package gate

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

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
	p, refusal := g.begin(ctx, r)
	for p.ticket != nil {
		admission, err := g.admit(ctx, &p) // the rules, their providers, and the ledger's one transaction
		switch r.witness(admission); {
		case admission.State == ledger.Waiting:
			if pending, again := g.hold(ctx, &p, admission); !again {
				return pending
			}
		case admission.Permit != nil:
			if answer = g.run(ctx, &p, admission, r.Listener); !r.overtaken(p.target, answer) {
				return answer
			}
			p, refusal = g.begin(ctx, r)
		default:
			return g.notRun(ctx, &p, admission, err)
		}
	}
	return refusal
}

// run spends a permit, screens what comes back, and records the outcome.
func (g *Gate) run(ctx context.Context, p *passage, admission ledger.Admission, client call.Listener) call.Answer {
	ticket, screen := p.ticket, g.screen(ctx, p.target.plan, p.call, p.ticket.ID(), admission.Marks, client)
	defer g.ledger.Abandon(ticket) // after a panic, or its lease would be renewed for ever
	sending, done := g.observer.Send(ctx, screen.call.Target, admission.Notice)
	sent, outcome, err := p.request.View.Run(sending, admission.Permit, screen)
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
