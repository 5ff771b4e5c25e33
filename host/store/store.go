// Package store runs transactions on the database that all gateways of one state folder share.
// Writers take turns, across processes too, so a write transaction sees every earlier one and no later one.
//
// Other packages write the SQL that SQLite and PostgreSQL have in common, with $1 for parameters.
// Parameters are int64, string or []byte, and no column is ever NULL.
package store

import (
	"errors"
	"iter"
)

// A Tx is a transaction, good only until the function that was given it returns.
type Tx interface {
	Exec(sql string, args ...any) error
	// Query yields each row, or one error. The same query must not be run again inside the loop.
	Query(sql string, args ...any) iter.Seq2[Row, error]
	// Flush asks that the commit be on disk before Write returns. Without it, a commit outlives the process but not a power cut.
	Flush()
}

// A Row gives its columns by position, until the next row is read.
type Row interface {
	Int(column int) int64
	Text(column int) string
	// Bytes must be copied to be kept.
	Bytes(column int) []byte
}

// ErrUnflushed is the one error of Write after which the transaction has been committed.
var ErrUnflushed = errors.New("the database could not be flushed to disk")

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
