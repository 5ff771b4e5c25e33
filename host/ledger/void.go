package ledger

import (
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// Voided counts what ended because the database had gone back in time.
type Voided struct {
	Requests int `json:"requests"`
	Grants   int `json:"grants"`
}

const eventFailover = "failover"

// checkTakeover comes before any write. A standby that lagged may have an approval that was spent,
// and the replica that has the note of that need not be the first to come back.
func (x *txn) checkTakeover() error {
	if taken, err := x.Tx.TakenOver(); !taken {
		return err
	}
	if err := x.record(audit.Event{Type: eventFailover}); err != nil {
		return err
	}
	_, err := x.voidOpen()
	return err
}

// voidOpen ends all that may have been approved, spent or revoked in a part of the log that is lost.
// What was running then may have run.
func (x *txn) voidOpen() (n Voided, err error) {
	x.Tx.Flush()
	ids, err := store.Texts(x.Tx, "SELECT id FROM requests WHERE state IN ('pending', 'approved', 'executing') ORDER BY number")
	if err != nil {
		return n, err
	}
	for _, id := range ids {
		r, err := x.Get(id)
		if errors.Is(err, review.ErrDamaged) {
			continue
		} else if err != nil {
			return n, err
		}
		e := about(r, audit.Lapse, CodeRolledBack)
		if r.State == review.Executing {
			r.Age(x.now)
			e.Type, e.Call, e.Outcome = audit.Outcome, r.Call, call.Unknown
		} else {
			r.End(review.Void, x.now)
		}
		if err := x.change(r, e); err != nil {
			return n, err
		}
		n.Requests++
	}
	grants, err := x.Grants(time.Time{})
	for _, g := range grants {
		if err := x.endGrant(g, aboutGrant(g, audit.Lapse, CodeRolledBack)); err != nil {
			return n, err
		}
		n.Grants++
	}
	return n, err
}
