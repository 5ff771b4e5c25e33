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

// A Story is what the events of a receipt say of one call.
type Story struct {
	// Decision is the last one on the call.
	Decision Event `json:"decision"`
	// Approvals are those of its request, or of the requests whose grants it used.
	Approvals []Event `json:"approvals"`
	// Outcome is the last word on what became of it, if there is one.
	Outcome *Event `json:"outcome,omitzero"`
}

// tell returns the story of the call with that id, or of the call that ran for the request with that id, or nil.
func tell(id string, events []Event) *Story {
	var s *Story
	for _, e := range events {
		ran := s != nil && s.Decision.Verdict == "allow" && e.Verdict != "allow" && e.Call != s.Decision.Call
		if (e.Type == Decision || e.Type == Shared && s == nil) && (e.Call == id || e.Request == id && !ran) {
			s = &Story{Decision: e}
		}
	}
	if s == nil {
		return nil
	}
	d := &s.Decision
	approved := map[string]bool{d.Request: true}
	for _, e := range events {
		if e.Type == Granted && slices.ContainsFunc(e.Grants, func(id string) bool { return slices.Contains(d.Grants, id) }) {
			approved[e.Request] = true
		}
	}
	for _, e := range events {
		switch {
		case e.Type == Approval && approved[e.Request]:
			s.Approvals = append(s.Approvals, e)
		case (e.Type == Outcome || e.Type == Shared) && e.Call == d.Call,
			e.Type == Reconciliation && e.Request == d.Request && s.Outcome != nil:
			s.Outcome = &e
		}
	}
	return s
}

// Receipt writes a bundle of all events about the call or request with that id.
func (g *Log) Receipt(ctx context.Context, out io.Writer, id string) error {
	signed, err := g.Checkpoint(ctx)
	if err != nil {
		return err
	}
	found := gathering{Log: g, ctx: ctx, before: signed.Size + 1, links: map[int64]link{}, asked: map[Filter]bool{}}
	if err := found.about(id); err != nil {
		return err
	}
	if tell(id, found.events) == nil {
		return fmt.Errorf("%w %q: take it from `tollgate audit log`. It may have been pruned", ErrNoSuchCall, id)
	}
	return g.prove(ctx, out, signed, Subject{Receipt: id}, func(yield func(link, error) bool) {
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
	before int64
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

func (g *gathering) add(f Filter) error {
	if f.Before = g.before; g.asked[f] {
		return nil
	}
	g.asked[f] = true
	for l, err := range picked(g.ctx, g.DB, f) {
		if err != nil {
			return err
		}
		if _, known := g.links[l.seq]; known {
			continue
		}
		e, err := l.event()
		if err != nil {
			return err
		}
		g.links[l.seq], g.events = l.clone(), append(g.events, e)
	}
	return nil
}
