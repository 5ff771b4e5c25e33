package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/review"
)

const (
	busyPoll = 25 * time.Millisecond // while a call waits
	idlePoll = 5 * time.Second
	renewal  = review.Lease / 5
)

// tend does what no call prompts: it watches for changes by other processes, renews leases, and ends and erases
// what has run out. Whatever fails is tried again on the next round, and calls meanwhile report the cause themselves.
func (l *Ledger) tend(ctx context.Context) {
	var watched int64
	var unscrubbed bool
	for {
		l.renewLeases()
		var changes []review.Change
		var due []string
		err := l.read(func(table review.Table) (err error) {
			if changes, err = table.Changes(watched); err == nil {
				due, err = table.Due(now())
			}
			return err
		})
		if len(changes) > 0 {
			watched = changes[len(changes)-1].Seq
			l.waiters.wake(changes)
		}
		if err == nil && len(due) > 0 && l.age(due) == nil && ctx.Err() == nil {
			unscrubbed = true
			continue // there may be more
		}
		unscrubbed = unscrubbed && l.db.Scrub() != nil

		pause := idlePoll
		if l.waiters.any() {
			pause = busyPoll
		}
		select {
		case <-time.After(pause):
		case <-l.waiters.arrived:
		case <-ctx.Done():
			return
		}
	}
}

func (l *Ledger) age(ids []string) error {
	return l.write(func(x *txn) error {
		for _, id := range ids {
			if _, err := x.load(id); err != nil {
				return err
			}
		}
		return nil
	})
}

// renewLeases tells other processes that the long calls of this one are not lost.
func (l *Ledger) renewLeases() {
	for id, renewed := range l.running.Range {
		if now().Sub(renewed.(time.Time)) < renewal {
			continue
		}
		err := l.write(func(x *txn) error {
			r, err := x.Get(id.(string))
			if r == nil || r.State != review.Executing {
				return err
			}
			r.Reserve(r.Call, x.now)
			return x.Put(r)
		})
		if err == nil || errors.Is(err, review.ErrDamaged) {
			l.running.CompareAndSwap(id, renewed, now())
		}
	}
}
