// Package store runs transactions on the database that gateways share: an SQLite file, or PostgreSQL.
// Writers take turns, across processes too, so a write transaction sees every earlier one and no later one.
//
// Other packages write the SQL that SQLite and PostgreSQL have in common, with $1 for parameters.
// Parameters are int64, string or []byte, and no column is ever NULL. PostgreSQL sends all of a query's rows, so a loop
// that may end early needs a LIMIT, and its sums need a CAST to BIGINT.
package store

import (
	"context"
	"errors"
	"iter"
	"time"
)

// A DB is safe for concurrent use, and a read never waits for a write.
type DB struct{ Engine }

// An Engine is one kind of database.
type Engine interface {
	// Write runs do in a write transaction, and commits unless do fails.
	Write(do func(Tx) error) error
	// Read runs do on one snapshot.
	Read(do func(Tx) error) error
	// Scrub erases the old copies of deleted rows, where the database allows that. It soon gives up if they are in use.
	Scrub() error
	// Skew is what to add to this host's clock to get the database's, as of the last write. Replicas all go by that one.
	Skew() time.Duration
	// Listen calls heard, until ctx ends, after each commit that was announced. Missed says that the connection is new,
	// and anything may have happened. If the database cannot tell of commits, Listen returns at once.
	Listen(ctx context.Context, heard func(missed bool))
	// Close waits for the transactions that are running.
	Close() error
}

// A Tx is a transaction, good only until the function that was given it returns.
type Tx interface {
	// Exec may leave its error to a later statement, or to the commit.
	Exec(sql string, args ...any) error
	// Query yields each row, or one error. The same query must not be run again inside the loop.
	Query(sql string, args ...any) iter.Seq2[Row, error]
	// Flush asks that the commit be on disk before Write returns. Without it, a commit outlives this process,
	// but not a power cut or a crash of PostgreSQL.
	Flush()
	// Announce tells those who Listen of the commit.
	Announce()
	// Turn is one more than that of the write before, if that was committed and nothing has been written since.
	// A database that cannot tell gives 0.
	Turn() int64
	// TakenOver reports whether another server has taken the database over since the last write that asked, as a standby does.
	// It may then lack commits that were flushed.
	TakenOver() (bool, error)
}

// A Row gives its columns by position, until the next row is read.
type Row interface {
	Int(column int) int64
	Text(column int) string
	// Bytes must be copied to be kept.
	Bytes(column int) []byte
}

// After any error of Write but the first two of these, nothing has been committed.
var (
	// ErrUnflushed says that the transaction has been committed.
	ErrUnflushed = errors.New("the database could not be flushed to disk")
	// ErrInDoubt says that it may have been. The next write sees whether it was.
	ErrInDoubt = errors.New("the connection was lost during a commit, which may or may not stand")
	// ErrStatement says that some statement of the transaction was refused, which need not be the last.
	ErrStatement = errors.New("a statement was refused")
	// ErrAway says that the database was locked or out of reach, whatever the transaction held.
	ErrAway = errors.New("the database is away")
)

// A classed error is also one of those above, which adds nothing to its text.
type classed struct {
	error
	class error
}

func (e classed) Unwrap() []error { return []error{e.error, e.class} }

var errClosed = errors.New("it has been closed")

// Int returns the first column of a query's first row, or 0 if it has no rows.
func Int(tx Tx, sql string, args ...any) (int64, error) {
	for row, err := range tx.Query(sql, args...) {
		if err != nil {
			return 0, err
		}
		return row.Int(0), nil
	}
	return 0, nil
}

// Texts returns the first column of each row of a query.
func Texts(tx Tx, sql string, args ...any) ([]string, error) {
	var texts []string
	for row, err := range tx.Query(sql, args...) {
		if err != nil {
			return nil, err
		}
		texts = append(texts, row.Text(0))
	}
	return texts, nil
}
