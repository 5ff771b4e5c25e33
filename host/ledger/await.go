package ledger

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host/review"
)

// Await blocks until the request that t has joined is no longer as Admit last saw it, and reports true, or until ctx ends.
func (l *Ledger) Await(ctx context.Context, t *Ticket) bool {
	if t.state != Waiting || ctx.Err() != nil {
		return false
	}
	w := &waiter{seq: t.seq, woken: make(chan struct{}, 1)}
	l.waiters.add(t.request, w)
	defer l.waiters.remove(t.request, w)

	// Any later change finds w. An earlier one shows here, and so does a failure, which the next Admit will name.
	var r *review.Request
	err := l.read(func(table review.Table) (err error) {
		r, err = table.Get(t.request)
		return err
	})
	if err != nil || r == nil || r.Seq != t.seq {
		return true
	}
	select {
	case <-w.woken:
		return true
	case <-ctx.Done():
		return false
	}
}

type waiter struct {
	seq   int64
	woken chan struct{}
}

type waiters struct {
	sync.Mutex
	byRequest map[string][]*waiter
	// news tells the watcher to look now: a first call has come to wait, or the database has announced a change.
	news chan struct{}
	// announced says that the database does so, and need not be polled.
	announced atomic.Bool
}

func (ws *waiters) add(id string, w *waiter) {
	ws.Lock()
	defer ws.Unlock()
	if len(ws.byRequest) == 0 {
		signal(ws.news)
	}
	ws.byRequest[id] = append(ws.byRequest[id], w)
}

func (ws *waiters) remove(id string, w *waiter) {
	ws.Lock()
	defer ws.Unlock()
	ws.byRequest[id] = slices.DeleteFunc(ws.byRequest[id], func(other *waiter) bool { return other == w })
	if len(ws.byRequest[id]) == 0 {
		delete(ws.byRequest, id)
	}
}

func (ws *waiters) any() bool {
	ws.Lock()
	defer ws.Unlock()
	return len(ws.byRequest) > 0
}

func (ws *waiters) wake(changes []review.Change) {
	ws.Lock()
	defer ws.Unlock()
	for _, c := range changes {
		for _, w := range ws.byRequest[c.ID] {
			if c.Seq > w.seq {
				signal(w.woken)
			}
		}
	}
}
