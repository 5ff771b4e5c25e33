package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// Admit records the decision d on t's call, and mints a permit if the call may run now.
// After an error nothing may run. If ctx has ended, only a denial is recorded, and nothing is opened or spent.
func (l *Ledger) Admit(ctx context.Context, t *Ticket, d call.Decision) (Admission, error) {
	if l.minter == nil {
		return Admission{}, errors.New("this ledger was opened to admit nothing")
	}
	if t.state == Permitted {
		return Admission{}, errors.New("the call has had its permit")
	}
	if t.blinded == "" {
		t.blinded = l.key.Blind(t.digest[:])
	}
	a := &admission{ctx: ctx, ticket: t, decision: d, event: t.event(&d, l.RuleSetID(d.RuleSet))}
	err := l.write(a.run)
	if err == nil && !a.admitted {
		err = ctx.Err()
	}
	if a.State == Permitted && errors.Is(err, store.ErrUnflushed) {
		l.outcomes.hold(outcome{t.id, a.request, call.NotSent, now(), t.round})
	}
	if err != nil {
		return Admission{}, err
	}
	if t.standing = a.standing; a.State == Permitted {
		if t.request != "" {
			l.running.Store(lease{t.request, t.id}, now())
		}
		l.inFlight.Add(1)
		a.Permit = l.minter.Mint(t.call, t.digest, d.RuleSet)
	}
	return a.Admission, nil
}

// An admission is one Admit, inside its transaction.
type admission struct {
	*txn
	ctx      context.Context
	ticket   *Ticket
	decision call.Decision
	event    audit.Event

	Admission
	standing
}

func (a *admission) run(x *txn) error {
	a.txn, a.Admission, a.standing = x, Admission{}, standing{}
	t, d := a.ticket, &a.decision
	if t.round != nil {
		return a.laterRound()
	}
	if d.Verdict != call.Allow && d.Verdict != call.Review {
		return a.tell(Denied, nil, call.Notice{Verdict: call.Deny, Rule: d.Rule, Code: d.Code, Reason: d.Reason})
	}
	if a.ctx.Err() != nil {
		return nil
	}
	if t.request != "" {
		switch r, err := x.load(t.request); {
		case err != nil:
			return err
		case r == nil:
			return a.tell(OutcomeUnknown, nil, call.Notice{Verdict: call.Deny, Code: CodeLost, Outcome: call.Unknown,
				Reason: "the request is no longer on record, so the call may or may not have run"})
		case r.State != review.Void:
			return a.join(r)
		}
	}
	if !x.requested[t.blinded] {
		return a.unbound()
	}
	id, err := x.Binding(t.blinded)
	if err != nil {
		return err
	}
	if id == "" {
		return a.unbound()
	}
	switch r, err := x.load(id); {
	case err != nil:
		return err
	case r == nil:
		return a.tell(Denied, nil, call.Notice{Verdict: call.Deny, Code: CodeDamaged, Reason: "the stored request for this call was tampered with, and has been discarded"})
	case r.Binding:
		return a.join(r)
	}
	return a.unbound()
}

// unbound admits a call that no request binds, so that the rules have the last word.
func (a *admission) unbound() error {
	t, d := a.ticket, &a.decision
	notice := call.Notice{Verdict: d.Verdict, Rule: d.Rule, Code: d.Code, Reason: d.Reason}
	if d.Verdict == call.Allow {
		if !t.call.ReadOnly {
			a.Tx.Flush()
		}
		return a.tell(Permitted, nil, notice)
	}
	r := review.New(newID(), t.blinded, t.call, *d, a.now)
	if len(d.Demands) == 1 && d.Demands[0].Digest == t.call.Target.Digest {
		r.Definition = a.pins().Version(t.call.Target).ID
	}
	switch room, err := a.HasRoom(r); {
	case err != nil:
		return err
	case !room:
		return a.tell(Denied, nil, call.Notice{Verdict: call.Deny, Rule: d.Rule, Code: CodeQueueFull, Reason: fmt.Sprintf(
			"too much is waiting for review (the limit is %d requests or %d MiB): wait until a reviewer has decided some",
			review.MaxOpen, review.MaxOpenBytes>>20)})
	}
	return a.move(Waiting, r, notice)
}

// join admits a call that r binds, which outranks an allow.
func (a *admission) join(r *review.Request) error {
	first := r.Demands[0]
	waiting := call.Notice{Verdict: call.Review, Rule: first.Rule, Code: CodeJoined, Reason: first.Reason}
	switch r.State {
	case review.Pending:
		// Only a newcomer replaces a pending request, or two gateways with different rules would do so in turn for ever.
		if a.ticket.request == "" && !r.Covers(a.decision) {
			return a.replace(r)
		}
		return a.tell(Waiting, r, waiting)
	case review.Approved:
		if !r.Covers(a.decision) {
			return a.replace(r)
		}
		r.Reserve(a.ticket.id, a.now)
		return a.move(Permitted, r, call.Notice{Verdict: call.Allow, Rule: first.Rule, Code: CodeApproved})
	case review.Executing:
		waiting.Reason = "the call was approved, and is running now"
		return a.tell(Waiting, r, waiting)
	case review.Rejected:
		reason := "a reviewer rejected this call"
		if r.Rejection.Reason != "" {
			reason += ": " + r.Rejection.Reason
		}
		return a.tell(Rejected, r, call.Notice{Verdict: call.Deny, Rule: first.Rule, Code: CodeRejected, Reason: reason})
	case review.Expired:
		return a.tell(Expired, r, call.Notice{Verdict: call.Deny, Rule: first.Rule, Code: CodeExpired, Reason: "the request expired, and the call did not run"})
	}
	var err error
	if a.Answer, err = a.Table.Answer(r.ID); err != nil {
		return err
	}
	if a.Answer == nil {
		return a.tell(OutcomeUnknown, r, call.Notice{Verdict: call.Allow, Rule: first.Rule, Code: CodeLost, Outcome: call.Unknown,
			Reason: "the call was approved and started, but its answer was lost: it may have run"})
	}
	return a.tell(Shared, r, call.Notice{Verdict: call.Allow, Rule: first.Rule, Code: CodeApproved, Outcome: call.Outcome(r.State)})
}

func (a *admission) replace(r *review.Request) error {
	r.End(review.Void, a.now)
	if err := a.change(r, about(r, audit.Lapse, CodeRulesChanged)); err != nil {
		return err
	}
	return a.unbound()
}

// tell ends the admission, and logs it unless the ticket has been told the same before.
func (a *admission) tell(state State, r *review.Request, n call.Notice) error {
	e := a.conclude(state, r, n)
	if was := a.ticket.standing; was.admitted && was.state == state && was.request == a.request {
		return nil
	}
	return a.record(e)
}

// move ends an admission that has opened or spent r.
func (a *admission) move(state State, r *review.Request, n call.Notice) error {
	a.Tx.Flush()
	err := a.change(r, a.conclude(state, r, n))
	a.seq = r.Seq
	return err
}

// conclude sets the results, and returns their event. The notice's reason stays out of it.
func (a *admission) conclude(state State, r *review.Request, n call.Notice) audit.Event {
	a.standing = standing{admitted: true, state: state}
	switch {
	case r != nil:
		a.request, a.seq = r.ID, r.Seq
	case state != Permitted:
		a.request = a.ticket.request
	}
	if n.ID = a.request; n.ID == "" {
		n.ID = a.ticket.id
	}
	a.State, a.Notice = state, n

	e := a.event
	e.Request, e.Rule, e.Code = a.request, n.Rule, n.Code
	if n.Outcome != "" {
		e.Type, e.Outcome = audit.Shared, n.Outcome
	} else {
		e.Verdict = n.Verdict.String()
	}
	return e
}
