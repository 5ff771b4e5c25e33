package ledger

import (
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// inForce asks the database only after this process has written a policy, or found a decision stale.
func (x *txn) inForce(e call.Edition) (_ bool, err error) {
	if !x.revisionKnown {
		if x.revision, err = stored.Revision(x.Tx); err != nil {
			return false, err
		}
	}
	// A revision that does not fit is not kept, since it may be that of a write which is yet to be rolled back.
	x.revisionKnown = e.Holds(x.revision, x.now)
	return x.revisionKnown, nil
}

// PolicyRevision returns the revision of the stored policies.
func (l *Ledger) PolicyRevision() (int64, error) {
	return fetch(l, func(table review.Table) (int64, error) { return stored.Revision(table.Tx) })
}

// ReadPolicies runs do on the stored policies.
func (l *Ledger) ReadPolicies(do func(stored.Table) error) error {
	floor, err := l.revisions().newest()
	if err != nil {
		return err
	}
	var cause error
	err = l.readInForce(func(tx store.Tx, key *keys.Key) error {
		cause = do(stored.Table{Tx: tx, Key: key, Floor: floor, Now: l.now()})
		return cause
	})
	return bareRefusal(err, cause)
}

// bareRefusal returns err, but a refusal without the database's name, which is no news to a person and not for an agent.
func bareRefusal(err, cause error) error {
	for _, refusal := range []error{stored.ErrInvalid, stored.ErrNotFound, stored.ErrConflict} {
		if errors.Is(err, refusal) && errors.Is(cause, refusal) {
			return cause
		}
	}
	return err
}

// ChangePolicies runs do, perhaps more than once, and logs the event that it returns in the same transaction.
func (l *Ledger) ChangePolicies(do func(stored.Table) (audit.Event, error)) error {
	floor, err := l.revisions().newest()
	if err != nil {
		return err
	}
	var before, after int64
	var cause error
	err = l.write(func(x *txn) (err error) {
		x.revisionKnown = false
		x.Tx.Flush()
		if before, err = stored.Revision(x.Tx); err != nil {
			return err
		}
		e, err := do(stored.Table{Tx: x.Tx, Key: x.Key, Floor: floor, Now: x.now})
		if cause = err; err == nil {
			after, err = stored.Revision(x.Tx)
		}
		if err != nil {
			return err
		}
		return x.record(e)
	})
	if err != nil || after == before {
		return bareRefusal(err, cause)
	}
	if err := l.NotePolicies(after); err != nil {
		return fmt.Errorf("the change is made, but a restored database would undo it unnoticed: %w", err)
	}
	return nil
}
