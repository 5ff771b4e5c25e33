package ledger

import (
	"cmp"
	"context"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/epoch"
)

// whereabouts holds every principal's pointers, so that a call needs no query for its own. Txn.begin forgets them when
// another process has changed a span or a pointer, which always appends an event.
type whereabouts struct {
	pointers map[string]epoch.Pointers // nil until they are needed
	// uncommitted says that this process made such a change, in a transaction that may have been rolled back.
	uncommitted bool
}

func (x *txn) spans() epoch.Table { return epoch.Table{Tx: x.Tx, Key: x.Key} }

func (x *txn) pointersOf(principal string) (_ epoch.Pointers, err error) {
	if x.where.pointers == nil {
		x.where.pointers, err = x.spans().Pointers()
	}
	return x.where.pointers[principal], err
}

// stamp puts an event that concerns a principal in that principal's epoch and session, unless it names its own.
func (x *txn) stamp(e *audit.Event) error {
	if e.Principal == "" {
		return nil
	}
	p, err := x.pointersOf(e.Principal)
	e.Epoch, e.Session = cmp.Or(e.Epoch, p.Epoch), cmp.Or(e.Session, p.Session)
	return err
}

// RecordFor is Record for an event that concerns a caller, and so belongs to its epoch and session.
func (l *Ledger) RecordFor(_ context.Context, caller *call.Caller, eventType string, details any) error {
	e := audit.Event{Type: eventType, Principal: caller.Principal, Details: call.Marshal(details)}
	return l.write(func(x *txn) error { return x.record(e) })
}
