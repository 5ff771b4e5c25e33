package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/review"
)

const (
	busyPoll = 50 * time.Millisecond // while a call waits, if the database announces nothing
	idlePoll = 5 * time.Second
	renewal  = review.Lease / 5
)

// tend does what no call prompts: it watches for changes by other processes, renews leases, and ends and erases
// what has run out. Whatever fails is tried again on the next round, and calls meanwhile report the cause themselves.
func (l *Ledger) tend(ctx context.Context, watched int64) {
	var unscrubbed bool
	var marked, checked time.Time
	for {
		if time.Since(checked) >= time.Hour {
			checked = time.Now()
			l.background.Go(l.checkNotes) // it reads many files, and no waiter should wait for that
		}
		if time.Since(marked) >= idlePoll {
			marked = time.Now()
			l.markTime()
			l.sweep(ctx)
		}
		l.renewLeases()
		var changes []review.Change
		var due []string
		err := l.read(func(table review.Table) (err error) {
			if changes, err = table.Changes(watched); err == nil {
				due, err = table.Due(l.now())
			}
			return err
		})
		if len(changes) > 0 {
			watched = changes[len(changes)-1].Seq
			l.waiters.wake(changes)
		}
		pause := idlePoll
		if err == nil && len(due) > 0 && l.age(due) == nil || l.eraseRecordings() {
			unscrubbed, pause = true, busyPoll // more may be due
		} else if unscrubbed {
			unscrubbed = l.scrub() != nil
		}
		if !l.waiters.announced.Load() && l.waiters.any() {
			pause = busyPoll
		}
		select {
		case <-time.After(pause):
		case <-l.waiters.news:
		case <-ctx.Done():
			return
		}
	}
}

// listen hears of other replicas' changes. A database that was out of reach may come back older, as after a failover.
func (l *Ledger) listen(ctx context.Context) {
	l.db.Listen(ctx, func(missed bool) {
		signal(l.waiters.news)
		if again := l.waiters.announced.Swap(true); again && missed {
			l.checkNotes()
		}
	})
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

// A lease is a call's hold on the request whose approval it spent.
type lease struct{ request, call string }

// renewLeases tells other processes that the long calls of this one are not lost.
func (l *Ledger) renewLeases() {
	for key, renewed := range l.running.Range {
		held := key.(lease)
		if time.Since(renewed.(time.Time)) < renewal {
			continue
		}
		err := l.write(func(x *txn) error {
			if err := x.checkClock(); err != nil {
				return err
			}
			r, err := x.Get(held.request)
			if r == nil || r.State != review.Executing || r.Call != held.call {
				return err
			}
			r.Extend(x.now.Add(review.Lease))
			return x.Put(r)
		})
		if err == nil || errors.Is(err, review.ErrDamaged) {
			l.running.CompareAndSwap(key, renewed, time.Now())
		}
	}
}
