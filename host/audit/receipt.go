package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// ErrNoSuchCall is what Receipt says of an id that no decision has.
var ErrNoSuchCall = errors.New("the log has no decision on a call or request with the id")

// Receipt writes a bundle of all events about the call or request with that id.
// It signs that there are no others, and so checks each event that it passes over, unless a sealed row of the index rules that out.
func (g *Log) Receipt(ctx context.Context, out io.Writer, id string) error {
	signed, err := g.Checkpoint(ctx)
	if err != nil {
		return err
	}
	start, _, err := g.start(ctx)
	if err != nil {
		return err
	}
	found := gathering{Log: g, ctx: ctx, start: start.chain, signed: signed.Size, links: map[int64]link{}, asked: map[Filter]bool{}}
	if err := found.about(id); err != nil {
		return err
	}
	if tell(id, found.events) == nil {
		return fmt.Errorf("%w %q: give the whole `call` or `request` that `tollgate audit log` shows. It may have been pruned", ErrNoSuchCall, id)
	}
	return g.prove(ctx, out, start, signed, Subject{Receipt: id}, func(yield func(link, error) bool) {
		for _, seq := range slices.Sorted(maps.Keys(found.links)) {
			if !yield(found.links[seq], nil) {
				return
			}
		}
	})
}

// A gathering collects the events of a receipt.
type gathering struct {
	*Log
	ctx    context.Context
	start  chain
	signed int64
	asked  map[Filter]bool
	links  map[int64]link
	events []Event
}

func (g *gathering) about(id string) error {
	if id == "" {
		return nil
	}
	err := g.add(Filter{Call: id})
	if err == nil && g.events == nil {
		err = g.add(Filter{Request: id})
	}
	for i := 0; err == nil && i < len(g.events); i++ {
		e := g.events[i]
		if e.Request != "" {
			err = g.add(Filter{Request: e.Request})
		}
		for _, grant := range e.Grants {
			if err == nil && e.Type == Decision {
				err = g.add(Filter{Type: Granted, Text: grant, Newest: true, Last: 1})
			}
		}
	}
	return err
}

// add takes all events that f picks. With f.Last it stops at the first part of the log that has one.
func (g *gathering) add(f Filter) error {
	if f.Before = g.signed + 1; g.asked[f] {
		return nil
	}
	g.asked[f] = true
	s := newSearch(f)
	s.seals = newSealer(g.Key)
	for part, err := range s.spans(g.DB) {
		if err != nil {
			return err
		}
		if found, err := g.take(s, part); err != nil || found && f.Last > 0 {
			return err
		}
	}
	if s.base != g.start.head.Seq || s.last < g.signed {
		return errUnprovable
	}
	return nil
}

// take adds the events that s picks from a part of the log, all of which must be sound.
func (g *gathering) take(s *search, part span) (found bool, err error) {
	w := walk{chain: g.start, key: g.Key}
	for l, err := range links(g.ctx, g.DB, span{part.from - 1, part.to}, false) {
		switch {
		case err != nil:
			return false, err
		case l.seq < part.from: // which only lends its MAC to the next
			w.head.Seq = l.seq
			copy(w.head.MAC[:], l.mac)
		case w.check(l) != nil:
			return false, errUnprovable
		case s.picks(l.body):
			found = true
			if _, known := g.links[l.seq]; known {
				continue
			}
			e, err := l.event()
			if err != nil {
				return false, err
			}
			g.links[l.seq], g.events = l.clone(), append(g.events, e)
		}
	}
	if w.head.Seq != part.to {
		return false, errUnprovable
	}
	return found, nil
}
