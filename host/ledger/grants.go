package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// Grants returns the grants that are in force, the next to end first.
func (l *Ledger) Grants(context.Context) ([]review.Grant, error) {
	grants, err := fetch(l, func(table review.Table) ([]review.Grant, error) { return table.Grants(l.now()) })
	return slices.DeleteFunc(grants, func(g review.Grant) bool {
		revoked, _ := l.notes.has(g.ID) // in doubt it is listed
		return revoked
	}), err
}

// grant makes the grants that r's approvers asked for.
func (x *txn) grant(r *review.Request) error {
	if err := x.LoadArguments(r); err != nil {
		return err
	}
	for _, g := range r.Grants(newID, x.now) {
		if err := x.AddGrant(g); err != nil {
			return err
		}
		e := aboutGrant(g, audit.Granted, "")
		e.Details = call.Marshal(map[string]any{"expires": g.Expires, "same": g.Demand.Grant.Same})
		if err := x.record(e); err != nil {
			return err
		}
	}
	return nil
}

func aboutGrant(g review.Grant, eventType string, code call.Code) audit.Event {
	return audit.Event{
		Type: eventType, Code: code, Request: g.Request, Grants: []string{g.ID}, Rule: g.Demand.Rule,
		Principal: g.Principal, Kind: g.Kind, Server: g.Server, Tool: g.Tool,
	}
}

// findGrants sets a.grants if each review that the decision asks for has a grant.
func (a *admission) findGrants() error {
	if a.decision.Verdict != call.Review {
		return nil
	}
	answers, err := a.GrantsFor(a.ticket.call, *a.decision, a.now)
	var ids []string
	for _, grants := range answers {
		id, err := a.firstInForce(grants)
		if id == "" {
			return err
		}
		ids = append(ids, id)
	}
	a.grants = ids
	return err
}

// firstInForce also logs and deletes the grants that were put back after they were revoked, or that have lost a reviewer.
func (x *txn) firstInForce(grants []review.Grant) (string, error) {
	for _, g := range grants {
		end := aboutGrant(g, audit.Lapse, CodeReviewerChanged)
		switch revoked, err := x.notes.has(g.ID); {
		case err != nil:
			return "", err
		case revoked:
			end = aboutGrant(g, audit.Rollback, CodeRolledBack)
		case !x.disowned(g.Approvals):
			return g.ID, nil
		}
		if err := x.endGrant(g, end); err != nil {
			return "", err
		}
	}
	return "", nil
}

func (x *txn) endGrant(g review.Grant, e audit.Event) error {
	if err := x.record(e); err != nil {
		return err
	}
	return x.DeleteGrant(g.ID)
}

// revokeGrants ends the grants that picks selects, and returns the notes to be kept of that.
func (x *txn) revokeGrants(v review.Vote, picks func(review.Grant) bool) (kept []note, err error) {
	grants, err := x.Grants(time.Time{})
	for _, g := range grants {
		if !picks(g) {
			continue
		}
		x.Tx.Flush()
		if err := x.endGrant(g, signed(aboutGrant(g, audit.Revocation, CodeRevoked), v)); err != nil {
			return nil, err
		}
		kept = append(kept, note{name: g.ID, Head: x.log.Head(), Until: g.Expires})
	}
	return kept, err
}
