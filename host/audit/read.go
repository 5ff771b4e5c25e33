package audit

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// Events yields the events that f picks, oldest first unless f says otherwise. It does not verify them.
func Events(ctx context.Context, db *store.DB, f Filter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for l, err := range picked(ctx, db, f) {
			var e Event
			if err == nil {
				e, err = l.event()
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// Bodies is Events with each as its stored bytes, which are good until the next.
func Bodies(ctx context.Context, db *store.DB, f Filter) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for l, err := range picked(ctx, db, f) {
			if !yield(l.body, err) || err != nil {
				return
			}
		}
	}
}

const followPoll = 200 * time.Millisecond

// Follow calls show with f narrowed to the log as it is now, and then to each further part as it comes,
// until show fails or ctx ends.
func Follow(ctx context.Context, db *store.DB, f Filter, show func(Filter) error) error {
	for first := true; ; first = false {
		var end Head
		err := db.Read(func(tx store.Tx) (err error) {
			end, _, err = lastLink(tx, "")
			return err
		})
		if f.Before = end.Seq + 1; err == nil && (first || end.Seq > f.After) {
			err = show(f)
			f.After, f.Last = max(f.After, end.Seq), 0
		}
		if err != nil {
			return err
		}
		select {
		case <-time.After(followPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// picked is matching, with f.Last applied.
func picked(ctx context.Context, db *store.DB, f Filter) iter.Seq2[link, error] {
	return func(yield func(link, error) bool) {
		f, found := f, 0
		if f.Last > 0 && !f.Newest {
			backward, oldest := f, int64(math.MaxInt64)
			backward.Newest = true
			for l, err := range picked(ctx, db, backward) {
				if err != nil {
					yield(l, err)
					return
				}
				f.Before, oldest = max(f.Before, l.seq+1), l.seq
			}
			f.After = oldest - 1
		}
		for l, err := range matching(ctx, db, f) {
			if found++; !yield(l, err) || err != nil || found == f.Last {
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

func (l link) event() (e Event, err error) {
	if err := json.Unmarshal(l.body, &e, jsonOptions); err != nil {
		return e, fmt.Errorf("event %d cannot be read: run `tollgate audit verify` (%w)", l.seq, err)
	}
	return e, nil
}

func (l link) clone() link { return link{seq: l.seq, body: bytes.Clone(l.body)} }

// A span is the events from one seq to another, both included.
type span struct{ from, to int64 }

// links reads a page at a time, so that a slow consumer holds no snapshot, which would make the write-ahead log grow.
func links(ctx context.Context, db *store.DB, s span, backward bool) iter.Seq2[link, error] {
	return func(yield func(link, error) bool) {
		p := page{span: s, more: s.from <= s.to, backward: backward}
		for p.more {
			err := ctx.Err()
			if err == nil {
				err = db.Read(p.next)
			}
			if err != nil {
				yield(link{}, err)
				return
			}
			for _, l := range p.links {
				if !yield(l, nil) {
					return
				}
			}
		}
	}
}

const (
	pageBytes = 1 << 20
	pageRows  = 1024
)

// A page is a window that moves over a span of the log.
type page struct {
	span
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
	for row, err := range tx.Query(query+" LIMIT $3", p.from, p.to, int64(pageRows+1)) {
		if err != nil {
			return err
		}
		if len(p.buffer) >= pageBytes || len(p.links) == pageRows {
			*edge, p.more = row.Int(0), true
			break
		}
		p.links = append(p.links, link{row.Int(0), keep(row.Bytes(1)), keep(row.Bytes(2))})
	}
	return nil
}
