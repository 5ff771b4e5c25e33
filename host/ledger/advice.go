package ledger

import (
	"cmp"

	"github.com/tollgate-mcp/tollgate/host/audit"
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
	return a.move(Denied, review.Vetoed(newID(), t.blinded, provider, t.call, a.decision, a.now), notice)
}

// Advisable reports whether a has permitted the first round of t's call on the word of the rules or a grant.
func (t *Ticket) Advisable(a Admission) bool {
	return a.Permit != nil && t.round == nil && a.Notice.Code != CodeApproved
}

// RecordTrial logs what the provider of a rule in monitor mode said of a call, which did not wait for that.
func (l *Ledger) RecordTrial(id string, c *call.Call, advice call.Advice) error {
	e := audit.Event{Type: "trial", Call: id, Principal: c.Caller.Principal, Kind: c.Kind, Server: c.Server, Tool: c.Name, Advice: []call.Advice{advice}}
	return l.write(func(x *txn) error { return x.record(e) })
}
