package ledger

import (
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// fetch reads one thing from one snapshot.
func fetch[T any](l *Ledger, get func(review.Table) (T, error)) (value T, err error) {
	err = l.read(func(table review.Table) (err error) {
		value, err = get(table)
		return err
	})
	return value, err
}

// fetchInt reads the one number that a query gives, or 0 if it has no row.
func (l *Ledger) fetchInt(query string, args ...any) (int64, error) {
	return fetch(l, func(table review.Table) (int64, error) { return store.Int(table.Tx, query, args...) })
}
