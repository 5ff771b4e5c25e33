package audit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Filter picks events. The zero Filter picks all.
type Filter struct {
	// After and Before, if positive, keep only the events between them.
	After, Before int64
	// These, if set, must be equal to the event's.
	Principal, Type, Epoch, Session string
	// Text is looked for, in any case, in the event's JSON.
	Text string
	// Last, if positive, keeps only that many of the newest that match.
	Last int
	// Newest puts the newest first. The next page is then Before the last seq of this one.
	Newest bool
}

// Events yields the events that were in the log when it began, oldest first unless f says otherwise. It does not verify them.
func Events(ctx context.Context, db *store.DB, f Filter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		f := f
		if f.Last > 0 && !f.Newest {
			backward, oldest := f, int64(math.MaxInt64)
			backward.Newest = true
			for e, err := range Events(ctx, db, backward) {
				if err != nil {
					yield(e, err)
					return
				}
				f.Before, oldest = max(f.Before, e.Seq+1), e.Seq
			}
			f.After = oldest - 1
		}
		text, found := bytes.ToLower([]byte(f.Text)), 0
		for l, err := range links(ctx, db, f) {
			var e Event
			if err == nil && len(text) > 0 && !bytes.Contains(bytes.ToLower(l.body), text) {
				continue
			}
			if err == nil {
				if err = json.Unmarshal(l.body, &e, jsonOptions); err != nil {
					err = fmt.Errorf("event %d cannot be read: run `tollgate audit verify` (%w)", l.seq, err)
				} else if cmp.Or(f.Principal, e.Principal) != e.Principal || cmp.Or(f.Type, e.Type) != e.Type ||
					cmp.Or(f.Epoch, e.Epoch) != e.Epoch || cmp.Or(f.Session, e.Session) != e.Session {
					continue
				}
			}
			if found++; !yield(e, err) || err != nil || found == f.Last {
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
		p := page{from: math.MinInt64, more: true, backward: f.Newest}
		err := db.Read(func(tx store.Tx) (err error) {
			p.to, err = store.Int(tx, "SELECT seq FROM events ORDER BY seq DESC LIMIT 1")
			return err
		})
		if f.Before > 0 {
			p.to = min(p.to, f.Before-1)
		}
		if f.After > 0 {
			p.from, p.more = f.After+1, f.After < p.to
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
	from, to       int64
	more, backward bool
	links          []link
	buffer         []byte
}

func (p *page) next(tx store.Tx) error {
	p.links, p.buffer, p.more = p.links[:0], p.buffer[:0], false
	keep := func(b []byte) []byte {
		p.buffer = append(p.buffer, b...)
		return p.buffer[len(p.buffer)-len(b):]
	}
	query, edge := "SELECT seq, body, mac FROM events WHERE seq BETWEEN $1 AND $2 ORDER BY seq", &p.from
	if p.backward {
		query, edge = query+" DESC", &p.to
	}
	for row, err := range tx.Query(query, p.from, p.to) {
		if err != nil {
			return err
		}
		if len(p.buffer) >= pageBytes {
			*edge, p.more = row.Int(0), true
			break
		}
		p.links = append(p.links, link{row.Int(0), keep(row.Bytes(1)), keep(row.Bytes(2))})
	}
	return nil
}
