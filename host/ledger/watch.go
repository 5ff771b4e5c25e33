package ledger

import (
	"context"
	"iter"
	"time"

	"github.com/tollgate-mcp/tollgate/host/review"
)

const watchPoll = 100 * time.Millisecond

// Watch yields the requests that any process changes after Watch is called, until ctx ends. Changes that are close
// together come as one batch, with each request once. While the store cannot be read, it waits.
func (l *Ledger) Watch(ctx context.Context) iter.Seq[[]review.Change] {
	seen, _ := l.lastChange() // it then begins with all that there are
	return func(yield func([]review.Change) bool) {
		for tick := time.Tick(watchPoll); ; {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
			changes, err := fetch(l, func(table review.Table) ([]review.Change, error) { return table.Changes(seen) })
			if err != nil || len(changes) == 0 {
				continue
			}
			if seen = changes[len(changes)-1].Seq; !yield(changes) {
				return
			}
		}
	}
}

func (l *Ledger) lastChange() (int64, error) { return fetch(l, review.Table.LastChange) }

// OnRequest has tell called once for each request that this Ledger opens, after it is committed, on a goroutine of its own.
// The request comes without its arguments and preview. A later tell replaces an earlier one.
func (l *Ledger) OnRequest(tell func(review.Request)) { l.onRequest.Store(&tell) }

func (l *Ledger) announce(r review.Request) {
	if tell := l.onRequest.Load(); tell != nil {
		r.Arguments, r.Preview = nil, nil
		go (*tell)(r)
	}
}
