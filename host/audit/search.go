package audit

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// A search is a Filter at work. The index rules out most events, and each of the others is then looked at.
type search struct {
	Filter
	extent
	terms         []term
	clues         []clue
	text, lowered []byte
	seen          digest
	// seals, if set, keeps any row of the index that was not written with the key from ruling out an event.
	seals *sealer
}

type term struct {
	field int
	value []byte
}

func newSearch(f Filter) *search {
	s := &search{Filter: f, text: bytes.ToLower([]byte(f.Text))}
	for name, value := range f.Fields() {
		if *value != "" {
			s.terms = append(s.terms, term{slices.Index(fields[:], name), spelling(*value)})
		}
	}
	s.findClues()
	return s
}

// windowSize is how many events' index is read at a time.
const windowSize = 256 * blockSize

// matching yields the events that f picks of those that were in the log when it began. It leaves f.Last to the caller.
func matching(ctx context.Context, db *store.DB, f Filter) iter.Seq2[link, error] {
	return func(yield func(link, error) bool) {
		s := newSearch(f)
		for part, err := range s.spans(db) {
			if err != nil {
				yield(link{}, err)
				return
			}
			for l, err := range links(ctx, db, part, f.Newest) {
				if (err != nil || s.picks(l.body)) && (!yield(l, err) || err != nil) {
					return
				}
			}
		}
	}
}

func (s *search) timed() bool { return !s.Since.IsZero() || !s.Until.IsZero() }

func (s *search) overlaps(earliest, latest time.Time) bool {
	return !latest.Before(s.Since) && (s.Until.IsZero() || earliest.Before(s.Until))
}

func (s *search) picks(body []byte) bool {
	if s.terms != nil || s.timed() {
		s.seen.read(body)
	}
	for _, t := range s.terms {
		if !bytes.Equal(s.seen.values[t.field], t.value) {
			return false
		}
	}
	if s.timed() && !s.overlaps(s.seen.when(), s.seen.when()) {
		return false
	}
	return len(s.text) == 0 || bytes.Contains(s.lower(body), s.text)
}

// lower is bytes.ToLower, without a new copy of each body that is ASCII.
func (s *search) lower(body []byte) []byte {
	if !isASCII(body) {
		return bytes.ToLower(body)
	}
	s.lowered = append(s.lowered[:0], body...)
	for i, b := range s.lowered {
		if b-'A' <= 'Z'-'A' {
			s.lowered[i] = b + 'a' - 'A'
		}
	}
	return s.lowered
}

// spans yields, in the search's order, the parts of the log that the index does not rule out.
func (s *search) spans(db *store.DB) iter.Seq2[span, error] {
	return func(yield func(span, error) bool) {
		err := db.Read(func(tx store.Tx) (err error) {
			s.extent, err = measure(tx)
			return err
		})
		end := min(s.last, math.MaxInt64-1) // so that no forged seq overflows
		all := span{min(max(s.base, s.After), end) + 1, end}
		if s.Before > 0 {
			all.to = min(all.to, s.Before-1)
		}
		for err == nil && all.from <= all.to {
			next := s.takeWindow(&all)
			parts := []span{next}
			if next.to <= s.indexed && (s.clues != nil || s.timed()) {
				err = db.Read(func(tx store.Tx) (err error) {
					parts, err = s.narrow(tx, next)
					return err
				})
			}
			if s.Newest {
				slices.Reverse(parts)
			}
			for _, part := range parts {
				if !yield(part, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(span{}, err)
		}
	}
}

// takeWindow cuts the next part off all: a window of indexed events, or all that have no index yet.
func (s *search) takeWindow(all *span) span {
	next := *all
	switch {
	case s.Newest && all.to > s.indexed:
		next.from = max(all.from, s.indexed+1)
	case s.Newest:
		next.from = max(all.from, all.to-windowSize+1)
	case all.from <= s.indexed:
		next.to = min(all.to, s.indexed, all.from+windowSize-1)
	}
	if s.Newest {
		all.to = next.from - 1
	} else {
		all.from = next.to + 1
	}
	return next
}
