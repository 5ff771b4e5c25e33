package audit

import (
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Filter picks events. The zero Filter picks all.
type Filter struct {
	// After leaves out the events up to and including this seq.
	After int64
	// Last, if positive, keeps only that many of the newest.
	Last int
}

// Events yields the events that were in the log when it began, oldest first. It does not verify them.
func Events(ctx context.Context, db *store.DB, f Filter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for l, err := range links(ctx, db, f) {
			var e Event
			if err == nil {
				if err = json.Unmarshal(l.body, &e, jsonOptions); err != nil {
					err = fmt.Errorf("event %d cannot be read: run `tollgate audit verify` (%w)", l.seq, err)
				}
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// A link is a stored row. Its bytes are good until the next is read.
type link struct {
	seq       int64
	body, mac []byte
}

// links reads a page at a time, so that a slow consumer holds no snapshot, which would make the write-ahead log grow.
func links(ctx context.Context, db *store.DB, f Filter) iter.Seq2[link, error] {
	return func(yield func(link, error) bool) {
		p := page{from: math.MinInt64, more: true}
		err := db.Read(func(tx store.Tx) (err error) {
			p.to, err = store.Int(tx, "SELECT seq FROM events ORDER BY seq DESC LIMIT 1")
			return err
		})
		if f.After > 0 {
			p.from, p.more = f.After+1, f.After < p.to
		}
		if f.Last > 0 {
			p.from = max(p.from, p.to-int64(f.Last)+1)
		}
		for err == nil && p.more {
			if err = ctx.Err(); err == nil {
				err = db.Read(p.next)
			}
			for i := 0; err == nil && i < len(p.links); i++ {
				if !yield(p.links[i], nil) {
					return
				}
			}
		}
		if err != nil {
			yield(link{}, err)
		}
	}
}

const pageBytes = 256 << 10

// A page is a window that moves over a range of the log.
type page struct {
	from, to int64
	more     bool
	links    []link
	buffer   []byte
}

func (p *page) next(tx store.Tx) error {
	p.links, p.buffer, p.more = p.links[:0], p.buffer[:0], false
	keep := func(b []byte) []byte {
		p.buffer = append(p.buffer, b...)
		return p.buffer[len(p.buffer)-len(b):]
	}
	for row, err := range tx.Query("SELECT seq, body, mac FROM events WHERE seq BETWEEN $1 AND $2 ORDER BY seq", p.from, p.to) {
		if err != nil {
			return err
		}
		if len(p.buffer) >= pageBytes {
			p.from, p.more = row.Int(0), true
			break
		}
		p.links = append(p.links, link{row.Int(0), keep(row.Bytes(1)), keep(row.Bytes(2))})
	}
	return nil
}
