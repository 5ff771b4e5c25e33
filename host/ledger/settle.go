package ledger

import (
	"cmp"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// settle finds what becomes of a call whose decision stands.
func (a *admission) settle() error {
	t, d := a.ticket, a.decision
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

// unbound admits a call that no request binds, so that the rules have the last word.
func (a *admission) unbound() error {
	t, d := a.ticket, a.decision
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
	t, d := a.ticket, a.decision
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

// deny refuses a call. If a provider has objected to it, that is kept as a rejected request, whatever it is denied for,
// so that the identical call gets no second opinion until that expires.
func (a *admission) deny(notice call.Notice) error {
	t := a.ticket
	provider, objected := a.decision.Objector()
	if !objected {
		return a.tell(Denied, nil, notice)
	}
	bound, err := a.binding(t.blinded)
	if err := cmp.Or(err, a.checkClock()); err != nil {
		return err
	}
	if bound != nil {
		return a.tell(Denied, nil, notice)
	}
	return a.move(Denied, review.Vetoed(newID(), t.blinded, provider, t.call, *a.decision, a.now), notice)
}

// needsPreview comes before anything is opened, voided or permitted, none of which a decision that lacks its preview may do.
func (a *admission) needsPreview() bool {
	if a.decision.Preview == call.PreviewToCome && a.decision.Verdict != call.Deny {
		a.State = NeedsPreview
	}
	return a.State == NeedsPreview
}

// needsAdvice comes last before a call is permitted on the word of the rules or a grant. A later round has had its advice.
func (a *admission) needsAdvice() bool {
	if a.decision.NeedsAdvice() && a.ticket.round == nil {
		a.State = NeedsAdvice
	}
	return a.State == NeedsAdvice
}
