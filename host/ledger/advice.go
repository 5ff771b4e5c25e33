package ledger

import (
	"cmp"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// needsAdvice comes last before a call is permitted on the word of the rules or a grant. A later round has had its advice.
func (a *admission) needsAdvice() bool {
	if a.decision.NeedsAdvice() && a.ticket.round == nil {
		a.State = NeedsAdvice
	}
	return a.State == NeedsAdvice
}

// veto keeps a provider's denial as a rejected request, so that the identical call gets no second opinion until that expires.
func (a *admission) veto() error {
	t, d := a.ticket, &a.decision
	notice := call.Notice{Verdict: call.Deny, Rule: d.Rule, Code: d.Code, Reason: d.Reason, Guidance: d.Guidance}
	bound, err := a.binding(t.blinded)
	if err := cmp.Or(err, a.checkClock()); err != nil {
		return err
	}
	if bound != nil {
		return a.tell(Denied, nil, notice)
	}
	return a.move(Denied, review.Vetoed(newID(), t.blinded, t.call, *d, a.now), notice)
}
