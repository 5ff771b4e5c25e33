package ledger

import (
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A doubt is the error of a commit whose answer was lost. It stands if, and only if, its head is in the log.
type doubt struct {
	error
	head audit.Head
}

func (d doubt) Unwrap() error { return d.error }

// afterFailure tells then whether the write that failed with err was committed all the same.
// A doubt is settled in the background once the store is back, and never if the ledger is closed first.
func (l *Ledger) afterFailure(err error, then func(committed bool)) {
	d, open := errors.AsType[doubt](err)
	if !open {
		then(errors.Is(err, store.ErrUnflushed))
		return
	}
	go func() {
		var committed bool
		// Only a write waits until the transaction in doubt is over.
		for l.write(func(x *txn) (err error) { committed, err = d.head.In(x.Tx); return err }) != nil {
			select {
			case <-time.After(busyPoll):
			case <-l.stopped:
				return
			}
		}
		then(committed)
	}()
}

// holdUnlessCommitted keeps the outcomes of a write that failed for the next, so that each is logged once.
func (l *Ledger) holdUnlessCommitted(err error, outcomes ...outcome) {
	if !errors.Is(err, store.ErrAway) {
		for i := range outcomes {
			outcomes[i].answer = call.Answer{} // which may be what did not fit
		}
	}
	l.afterFailure(err, func(committed bool) {
		if !committed {
			l.outcomes.hold(outcomes...)
		}
	})
}

// takeBack follows an admission that failed. If it was committed, its call is logged as not sent, which gives back its approval.
func (l *Ledger) takeBack(a *admission, committed bool) {
	if committed && a.State == Permitted {
		l.outcomes.hold(outcome{a.ticket.id, a.request, call.NotSent, l.now(), a.ticket.round, a.stamped, call.Answer{}})
	}
	if committed && a.opened != nil {
		l.announce(*a.opened)
	}
}
