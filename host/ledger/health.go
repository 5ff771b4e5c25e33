package ledger

import "github.com/tollgate-mcp/tollgate/host/review"

// Ping takes its turn in the write queue and the store's write lock, as a call would, and writes nothing.
func (l *Ledger) Ping() error { return l.write(func(*txn) error { return nil }) }

// CountPending returns how many requests wait for a person.
func (l *Ledger) CountPending() (count int, err error) {
	err = l.read(func(table review.Table) error {
		ids, err := table.Pending(l.now())
		count = len(ids)
		return err
	})
	return count, err
}
