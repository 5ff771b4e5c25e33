package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// recordingPage is about how much one read takes, so that a replay keeps no other reader waiting.
const recordingPage = 1 << 20

func recordingPlace(expires int64) []byte { return fmt.Appendf(nil, "recording until %d", expires) }

// KeepRecording stores a batch of recorded calls, encrypted, for the given time. The oldest make way for it within maxSize bytes.
func (l *Ledger) KeepRecording(batch []byte, keep time.Duration, maxSize int64) error {
	expires := l.now().Add(keep).UnixMicro()
	sealed := l.key.Seal(batch, recordingPlace(expires))
	size := int64(len(sealed))
	return l.write(func(x *txn) error {
		place, err := store.Int(x.Tx, "SELECT place + size FROM recordings ORDER BY place DESC LIMIT 1")
		if err == nil {
			err = x.Tx.Exec("DELETE FROM recordings WHERE place < $1", place+size-maxSize)
		}
		if err != nil {
			return err
		}
		return x.Tx.Exec("INSERT INTO recordings (place, size, expires, sealed) VALUES ($1, $2, $3, $4)", place, size, expires, sealed)
	})
}

// Recordings visits the batches that are there when it starts and have not run out, oldest first.
// It counts those that were tampered with.
func (l *Ledger) Recordings(ctx context.Context, visit func(batch []byte)) (damaged int, err error) {
	last, err := l.fetchInt("SELECT place FROM recordings ORDER BY place DESC LIMIT 1")
	for next, more := int64(0), true; more && err == nil && ctx.Err() == nil; {
		var page [][]byte
		more = false
		err = l.db.Read(func(tx store.Tx) error {
			first, err := store.Int(tx, "SELECT place + 1 FROM recordings WHERE place >= $1 AND place <= $2 ORDER BY place LIMIT 1", next, last)
			if more = first > 0; err != nil || !more {
				return err
			}
			next = first + recordingPage
			for row, err := range tx.Query("SELECT expires, sealed FROM recordings WHERE place >= $1 AND place < $2 ORDER BY place", first-1, min(next, last+1)) {
				if err != nil {
					return err
				}
				if batch, err := l.key.Unseal(row.Bytes(1), recordingPlace(row.Int(0))); err != nil {
					damaged++
				} else if row.Int(0) > l.now().UnixMicro() {
					page = append(page, batch)
				}
			}
			return nil
		})
		for _, batch := range page {
			visit(batch)
		}
	}
	if err == nil {
		err = ctx.Err()
	}
	return damaged, err
}

// RecordDisclosure logs that a reviewer is shown recorded arguments: those of the call with this id, or of any if it is empty.
func (l *Ledger) RecordDisclosure(_ context.Context, who review.Reviewer, id string) error {
	return l.write(func(x *txn) error { return x.record(audit.Event{Type: "disclosure", Reviewer: who.Name, Call: id}) })
}

// eraseRecordings deletes the batches that have run out, and reports whether there were any.
func (l *Ledger) eraseRecordings() bool {
	due, err := l.fetchInt("SELECT 1 FROM recordings WHERE expires <= $1 LIMIT 1", l.now().UnixMicro())
	return err == nil && due > 0 && l.write(func(x *txn) error { // a few at a time, since calls wait meanwhile
		return x.Tx.Exec("DELETE FROM recordings WHERE place IN (SELECT place FROM recordings WHERE expires <= $1 ORDER BY expires LIMIT 64)", x.now.UnixMicro())
	}) == nil
}
