package ledger

import (
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

type outcome struct {
	call, request string
	outcome       call.Outcome
	time          time.Time
	round         *round
	stamp         call.Stamp
	answer        call.Answer // for those who joined its request
}

// Finish records what became of a call that was permitted, and hands answer to those who joined its request.
// An approval whose call was never sent can be spent again. After an error, the outcome is written once the store is back.
func (l *Ledger) Finish(t *Ticket, result call.Outcome, answer call.Answer) error {
	return l.endRound(t, result, answer, l.now())
}

// Abandon ends a call that was permitted and not finished with an unknown outcome. To any other it does nothing.
func (l *Ledger) Abandon(t *Ticket) {
	if t.state == Permitted && !t.finished {
		_ = l.Finish(t, call.Unknown, call.Answer{}) // it is written once the store is back
	}
}

func (l *Ledger) endRound(t *Ticket, result call.Outcome, answer call.Answer, at time.Time) error {
	if t.state != Permitted || t.finished {
		return errors.New("the call is not running")
	}
	t.finished = true
	l.inFlight.Add(-1)
	o := outcome{t.id, t.request, result, at, t.round, t.stamp, call.Answer{}}
	if t.request != "" {
		o.answer = answer
	}
	if result != call.NotSent {
		t.paid = nil
	}
	if t.request == "" && result != call.Unknown && t.paid == nil {
		l.outcomes.hold(o)
		return nil
	}
	defer l.running.Delete(lease{t.request, t.id})
	err := l.write(func(x *txn) error {
		x.Tx.Flush()
		if err := x.refund(t.paid); err != nil { // it is not tried again: a second refund could pass a limit
			return err
		}
		return x.finish(o)
	})
	if err != nil {
		l.holdUnlessCommitted(err, o)
	}
	return err
}

func (x *txn) finish(o outcome) error {
	e := audit.Event{Type: audit.Outcome, Time: o.time, Call: o.call, Request: o.request, Outcome: o.outcome, Epoch: o.stamp.Epoch, Session: o.stamp.Session}
	if o.round != nil {
		e.Round = o.round.Number
	}
	if o.request == "" {
		return x.record(e)
	}
	if err := x.checkClock(); err != nil {
		return err
	}
	r, err := x.Get(o.request)
	switch {
	case err != nil && !errors.Is(err, review.ErrDamaged):
		return err
	case r == nil || r.Call != o.call || r.State != review.Executing:
		return x.record(e) // others have been told that the outcome is unknown, and only the log learns better
	case o.outcome == call.InputRequired:
		r.Extend(o.time.Add(roundLife))
		return errors.Join(x.record(e), x.Put(r))
	case o.outcome == call.NotSent && o.round == nil:
		r.Release(x.now)
		return x.change(r, e)
	case o.outcome == call.NotSent:
		o.outcome = call.Failed // the server has seen an earlier round, so the approval stays spent
	}
	r.End(review.State(o.outcome), x.now)
	if err := x.change(r, e); err != nil || len(o.answer.JSON) == 0 {
		return err
	}
	return x.PutAnswer(r, o.answer)
}
