package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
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
	a := &admission{ctx: ctx, ticket: t, decision: d, event: t.event(&d, l.RuleSetID(d.RuleSet))}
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
		if t.request != "" {
			l.running.Store(lease{t.request, t.id}, time.Now())
		}
		if t.paid = a.paid; d.Basis != nil {
			t.exceeded = d.Basis.Exceeded
		}
		t.stamp = a.stamped
		l.inFlight.Add(1)
		a.Permit = l.minter.Mint(a.stamped.On(t.call).JudgedBy(&d), t.digest, d.RuleSet)
		a.Notice.Permitted = a.Permit.Minted()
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
	grants  []string // those that answer the decision
	spent   *note    // to be on disk before the permit is minted
	opened  *review.Request
	paid    []payment
	stamped call.Stamp
}

// settle finds what becomes of a call whose decision stands.
func (a *admission) settle() error {
	t, d := a.ticket, &a.decision
	if t.round != nil {
		if a.needsPreview() {
			return nil
		}
		return a.laterRound()
	}
	denied := d.Verdict != call.Allow && d.Verdict != call.Review
	if !denied && a.ctx.Err() != nil {
		return nil
	}
	own, lost, err := a.own()
	switch {
	case err != nil:
		return err
	// That a call has run may be the very reason why the rules now deny it, and its outcome is still owed.
	case own != nil && own.Started() && (own.Digest == t.blinded || t.only != "") && d.Code != call.CodeMissingScope:
		return a.join(own)
	case denied:
		return a.deny(call.Notice{Verdict: call.Deny, Rule: d.Rule, Code: d.Code, Reason: d.Reason, Guidance: d.Guidance})
	case lost:
		return a.tell(OutcomeUnknown, nil, call.Notice{Verdict: call.Deny, Code: CodeLost, Outcome: call.Unknown,
			Reason: "the request is no longer on record, so the call may or may not have run"})
	case own != nil && own.Digest != t.blinded && t.only == "":
		return a.tell(Denied, nil, call.Notice{Verdict: call.Deny, Code: CodeKeyReused,
			Reason: "the idempotency key was used for another call: give each call its own"})
	case own != nil && own.Digest == t.blinded && own.State != review.Void:
		return a.join(own)
	case t.only != "":
		return a.unbound()
	}
	if !a.requested[t.blinded] {
		return a.unbound()
	}
	id, err := a.Binding(t.blinded)
	if err != nil {
		return err
	}
	if id == "" {
		return a.unbound()
	}
	switch r, err := a.load(id); {
	case err != nil:
		return err
	case r == nil:
		return a.tell(Denied, nil, call.Notice{Verdict: call.Deny, Code: CodeDamaged, Reason: "the stored request for this call was tampered with, and has been discarded"})
	case r.Binding:
		return a.join(r)
	}
	return a.unbound()
}

// own returns the request that the ticket was made for, that its key stands for, or that it has joined.
func (a *admission) own() (r *review.Request, lost bool, err error) {
	t := a.ticket
	id := cmp.Or(t.only, t.request)
	if t.key != "" {
		keyed, err := a.Keyed(t.key)
		if err != nil {
			return nil, false, err
		}
		if keyed != "" && keyed != id {
			if r, err = a.load(keyed); err != nil || r != nil && r.HoldsKey() {
				return r, false, err
			}
		}
	}
	if id == "" {
		return nil, false, nil
	}
	if r, err = a.load(id); r == nil || r.Principal != t.call.Caller.Principal {
		return nil, true, err
	}
	return r, false, err
}

// needsPreview comes before anything is opened, voided or permitted, none of which a decision that lacks its preview may do.
func (a *admission) needsPreview() bool {
	if a.decision.Preview == call.PreviewToCome && a.decision.Verdict != call.Deny {
		a.State = NeedsPreview
	}
	return a.State == NeedsPreview
}

// unbound admits a call that no request binds, so that the rules have the last word.
func (a *admission) unbound() error {
	t, d := a.ticket, &a.decision
	if t.only != "" {
		return a.tell(Denied, nil, call.Notice{Verdict: call.Deny, Rule: d.Rule, Code: CodeVoid, Reason: voidReason})
	}
	if a.needsPreview() || d.Verdict == call.Allow && a.needsAdvice() {
		return nil
	}
	notice := call.Notice{Verdict: d.Verdict, Rule: d.Rule, Code: d.Code, Reason: d.Reason}
	if d.Verdict == call.Allow && t.key == "" {
		if !t.call.ReadOnly {
			a.Tx.Flush()
		}
		return a.tell(Permitted, nil, notice)
	}
	if err := a.checkClock(); err != nil {
		return err
	}
	if err := a.findGrants(); err != nil {
		return err
	}
	if a.grants != nil {
		if a.needsAdvice() {
			return nil
		}
		notice = call.Notice{Verdict: call.Allow, Rule: d.Rule, Code: CodeGranted}
	}
	if notice.Verdict == call.Review {
		return a.open(notice)
	}
	r := review.Unasked(t.id, t.blinded, t.call, a.now)
	r.Reserve(t.id, a.now)
	return a.move(Permitted, r, notice)
}

func (a *admission) open(notice call.Notice) (err error) {
	t, d := a.ticket, &a.decision
	r := review.New(newID(), t.blinded, t.call, *d, a.now)
	// To accept a definition approves such requests unseen, which must be no way round a provider.
	if len(d.Demands) == 1 && d.Demands[0].Digest == t.call.Target.Digest && d.Providers() == nil {
		r.Definition = a.pins().Version(t.call.Target).ID
	}
	switch room, err := a.HasRoom(r); {
	case err != nil:
		return err
	case !room:
		return a.deny(call.Notice{Verdict: call.Deny, Rule: d.Rule, Code: CodeQueueFull, Reason: fmt.Sprintf(
			"too much is waiting for review (the limit is %d requests or %d MiB): wait until a reviewer has decided some",
			review.MaxOpen, review.MaxOpenBytes>>20)})
	}
	if r.RanAt, err = a.RanAt(t.blinded, a.now); err != nil {
		return err
	}
	a.opened = r
	return a.move(Waiting, r, notice)
}

// tell ends the admission, and logs it unless the ticket has been told the same before.
func (a *admission) tell(state State, r *review.Request, n call.Notice) error {
	e := a.conclude(state, r, n)
	if was := a.ticket.standing; was.admitted && was.state == state && was.request == a.request {
		return nil
	}
	if err := a.keepKey(r); err != nil {
		return err
	}
	return a.record(e)
}

func (a *admission) keepKey(r *review.Request) error {
	if a.ticket.key == "" || r == nil || !r.HoldsKey() {
		return nil
	}
	return a.PutKey(a.ticket.key, r.ID)
}

// move ends an admission that has opened or spent r.
func (a *admission) move(state State, r *review.Request, n call.Notice) error {
	if state == Permitted {
		r.Marks = a.decision.Marks
	}
	err := a.change(r, a.conclude(state, r, n))
	a.seq = r.Seq
	return cmp.Or(err, a.keepKey(r))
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
	if state == Waiting && r.State != review.Executing {
		n.Guidance = r.Guidance
	}
	n.Advice, n.Digest = a.decision.Advice, a.ticket.blinded
	a.State, a.Notice = state, n

	e := a.event
	e.Request, e.Rule, e.Code, e.Grants = a.request, n.Rule, n.Code, a.grants
	if n.Outcome != "" {
		e.Type, e.Outcome = audit.Shared, n.Outcome
	} else {
		e.Verdict = n.Verdict.String()
	}
	return e
}
