package ledger

import "github.com/tollgate-mcp/tollgate/host/audit"

const eventStoreBack = "store_back"

// Ping takes its turn as a call would, and rewrites one row. A full disk may still have room for that,
// so once the store has failed, only an event that is flushed will do.
func (l *Ledger) Ping() error {
	return l.write(func(x *txn) error {
		if err := x.checkClock(); err != nil || !l.queue.unproven {
			return err
		}
		x.Tx.Flush()
		return x.record(audit.Event{Type: eventStoreBack})
	})
}
