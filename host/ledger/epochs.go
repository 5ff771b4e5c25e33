package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// CreateSpan makes an epoch under its own id, or a session under a new one.
func (l *Ledger) CreateSpan(_ context.Context, s epoch.Span, by epoch.Actor) (*epoch.Span, error) {
	if s.Kind == epoch.Session {
		s.ID = newID()
	}
	if err := s.Check(); err != nil {
		return nil, err
	}
	return &s, l.changeSpans(func(x *txn) error {
		if err := x.spans().CheckRoom(&s); err != nil {
			return err
		}
		s.State, s.CreatedAt, s.CreatedBy = epoch.Active, x.now, by.Name()
		return x.putSpan(&s, "created", s.Words, by)
	})
}

// AdvanceSpan seals or archives an epoch, or ends a session. A seal signs a checkpoint.
func (l *Ledger) AdvanceSpan(ctx context.Context, kind epoch.Kind, id string, to epoch.State, summary string, by epoch.Actor) (s *epoch.Span, err error) {
	if err := l.WriteOutcomes(); err != nil { // so that those of this process come before the seal
		return nil, err
	}
	err = l.changeSpans(func(x *txn) (err error) {
		if s, err = x.spans().Get(kind, id); err != nil {
			return err
		}
		if err := s.Advance(to, summary, by, x.now); err != nil {
			return err
		}
		return x.putSpan(s, string(to), epoch.Words{Summary: summary}, by)
	})
	if err != nil || to != epoch.Sealed {
		return s, err
	}
	signed, err := l.Checkpoint(ctx)
	if s.Checkpoint = signed.Note; err != nil {
		return nil, fmt.Errorf("epoch %q is sealed, but no checkpoint could be signed: see `tollgate audit verify` (%w)", id, err)
	}
	return s, nil
}

// putSpan logs only a reviewer's words. A principal's are the arguments of a call, which it takes a projection to log.
func (x *txn) putSpan(s *epoch.Span, what string, said epoch.Words, by epoch.Actor) error {
	e := aboutSpan(s.Kind, s.ID, what, by)
	if by.Reviewer != "" {
		e.Details = call.Marshal(said)
	}
	if err := x.record(e); err != nil {
		return err
	}
	return x.spans().Put(s, x.log.Head().Seq)
}

func aboutSpan(kind epoch.Kind, id, what string, by epoch.Actor) audit.Event {
	var p epoch.Pointers
	*p.At(kind) = id
	return audit.Event{Type: string(kind) + "_" + what, Principal: by.Principal, Reviewer: by.Reviewer, Epoch: p.Epoch, Session: p.Session}
}

// Enter points a principal at an active span. By is that principal, or names it and a reviewer.
func (l *Ledger) Enter(_ context.Context, kind epoch.Kind, id string, by epoch.Actor) (entered epoch.Entered, err error) {
	err = l.changeSpans(func(x *txn) error {
		s, err := x.spans().Get(kind, id)
		if err != nil {
			return err
		}
		if err := s.CheckEntry(); err != nil {
			return err
		}
		entered.Entered = id
		if entered.Previous, err = x.leave(kind, by); err != nil {
			return err
		}
		return errors.Join(x.record(aboutSpan(kind, id, "entered", by)), x.spans().Point(by.Principal, kind, id))
	})
	return entered, err
}

// Exit takes a principal out of its span of one kind, whatever has become of that.
func (l *Ledger) Exit(_ context.Context, kind epoch.Kind, by epoch.Actor) (exited epoch.Exited, err error) {
	err = l.changeSpans(func(x *txn) (err error) {
		exited.Exited, err = x.leave(kind, by)
		return err
	})
	return exited, err
}

func (x *txn) leave(kind epoch.Kind, by epoch.Actor) (left *string, err error) {
	p, err := x.pointersOf(by.Principal)
	if left = p.At(kind); err != nil || *left == "" {
		return nil, err
	}
	if err := x.record(aboutSpan(kind, *left, "exited", by)); err != nil {
		return nil, err
	}
	return left, x.spans().Point(by.Principal, kind, "")
}

// changeSpans is the only way in which a span or a pointer changes. It tells every process to look again.
func (l *Ledger) changeSpans(change func(*txn) error) error {
	return bareSpanRefusal(l.write(func(x *txn) error {
		x.Tx.Flush()
		defer func() { x.where = whereabouts{uncommitted: true} }()
		if err := change(x); err != nil {
			return err
		}
		return x.Tx.Exec("UPDATE spans_changed SET seq = $1", x.log.Head().Seq)
	}))
}

// bareSpanRefusal is bareRefusal for epochs and sessions.
func bareSpanRefusal(err error) error {
	if refusal, ok := errors.AsType[epoch.Refusal](err); ok {
		return refusal
	}
	return err
}

// Span returns one epoch or session.
func (l *Ledger) Span(_ context.Context, kind epoch.Kind, id string) (*epoch.Span, error) {
	s, err := fetch(l, func(table review.Table) (*epoch.Span, error) { return epoch.Table(table).Get(kind, id) })
	return s, bareSpanRefusal(err)
}

// HasStartOf reports whether the log still has the event that made an epoch, and so all of that epoch's.
func (l *Ledger) HasStartOf(ctx context.Context, s *epoch.Span) (bool, error) {
	for _, err := range l.Events(ctx, audit.Filter{Epoch: s.ID, Type: "epoch_created"}) {
		return err == nil, err
	}
	return false, nil
}

// Spans lists epochs or sessions, as [epoch.Table.List] does.
func (l *Ledger) Spans(_ context.Context, kind epoch.Kind, agent string, last int) ([]*epoch.Span, error) {
	return fetch(l, func(table review.Table) ([]*epoch.Span, error) { return epoch.Table(table).List(kind, agent, last) })
}
