package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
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
	a := &admission{ctx: ctx, ticket: t, judged: d, ruleSet: l.RuleSetID(d.RuleSet)}
	if err := l.write(a.run); err != nil {
		l.afterFailure(err, func(committed bool) { l.takeBack(a, committed) })
		return Admission{}, err
	}
	if a.State == NeedsPast && d.Basis.ReadsMarks {
		l.rememberMarks(t.call.Caller.Principal, a.Past.Marks)
	}
	if a.State >= NeedsRules {
		return a.Admission, nil
	}
	if !a.admitted {
		return Admission{}, ctx.Err()
	}
	if a.spent != nil {
		if err := l.notes.put(*a.spent); err != nil {
			l.takeBack(a, true)
			return Admission{}, err
		}
	}
	if a.opened != nil {
		l.announce(*a.opened)
	}
	if t.standing = a.standing; a.State == Permitted {
		l.permit(a)
	}
	return a.Admission, nil
}

// permit is the one place where a permit is minted.
func (l *Ledger) permit(a *admission) {
	t, d := a.ticket, a.decision
	if t.request != "" {
		l.running.Store(lease{t.request, t.id}, time.Now())
	}
	if t.paid, t.stamp = a.paid, a.stamped; d.Basis != nil {
		t.exceeded = d.Basis.Exceeded
	}
	l.inFlight.Add(1)
	a.Permit = l.minter.Mint(a.stamped.On(t.call).JudgedBy(d), t.digest, d.RuleSet)
	a.Notice.Permitted = a.Permit.Minted()
}

// An admission is one Admit, inside its transaction.
type admission struct {
	ctx     context.Context
	ticket  *Ticket
	judged  call.Decision
	ruleSet string
	attempt
}

// An attempt is all that one run of an admission finds. A run that is rolled back leaves nothing to the next.
type attempt struct {
	*txn
	decision *call.Decision // the one that was judged, unless the caller's epoch or session overrules it
	Admission
	standing
	grants  []string // those that answer the decision
	spent   *note    // to be on disk before the permit is minted
	opened  *review.Request
	paid    []payment
	stamped call.Stamp
}

// run checks that a decision still rests on what is true, settles the call, and charges and marks it if it is permitted.
// No other writer comes between, in any process, so no race passes a limit or slips by a mark or a seal.
func (a *admission) run(x *txn) error {
	t, d := a.ticket, &a.judged
	a.attempt = attempt{txn: x, decision: d}
	if holds, err := x.inForce(d.Edition); !holds {
		a.State = NeedsRules
		return err
	}
	past, counters, err := recall(x.Table, t, d.Basis, x.now)
	if err != nil {
		return err
	}
	if d.Basis != nil && !past.Equal(d.Basis.Past) {
		a.State, a.Past = NeedsPast, past
		return nil
	}
	pointers, err := x.pointersOf(t.call.Caller.Principal)
	if err != nil {
		return err
	}
	a.stamped = pointers.Stamp
	if code, reason := pointers.Refuses(t.call); code != "" && d.Verdict != call.Deny {
		a.decision = &call.Decision{Verdict: call.Deny, Rule: "tollgate", Code: code, Reason: reason, RuleSet: d.RuleSet}
	}
	if err := a.settle(); err != nil || a.State != Permitted {
		return err
	}
	for i, c := range counters {
		payment, err := x.charge(c, d.Basis.Charges[i])
		if a.paid = append(a.paid, payment); err != nil {
			return err
		}
	}
	a.Marks = d.Marks
	return x.mark(t.call, t.id, d.Marks)
}
