package ledger

import (
	"cmp"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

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

	t, d := a.ticket, &a.judged
	e := audit.Event{
		Type: audit.Decision, Call: t.id, Request: a.request, Principal: t.call.Caller.Principal, Kind: t.call.Kind, Server: t.call.Server, Tool: t.call.Name,
		Rule: n.Rule, Code: n.Code, Digest: t.blinded, RuleSet: a.ruleSet, Monitored: d.Monitored, Advice: d.Advice, Grants: a.grants,
	}
	if t.round != nil {
		e.Round = t.round.Number
	}
	for _, p := range d.Projections {
		e.Projections = append(e.Projections, audit.Projection{Rule: p.Rule, Value: p.JSON})
	}
	if n.Outcome != "" {
		e.Type, e.Outcome = audit.Shared, n.Outcome
	} else {
		e.Verdict = n.Verdict.String()
	}
	return e
}
