package ledger

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// maxGroup keeps a crowd at one replica from holding the lock until the others give up.
const maxGroup = 128

// A queue gathers the writes that arrive during one commit into the next, which the first of them leads.
type queue struct {
	sync.Mutex
	busy    bool
	members []*member

	// The rest belongs to the leader: runGroup with panics contained, the members that it runs, and the one that failed.
	transaction func(store.Tx) error
	group       []*member
	failed      int
	// unproven says that the store has failed, and has taken no event since.
	unproven bool
}

type member struct {
	do    func(*txn) error // nil for a scrub
	err   error
	leads bool
	woken sync.WaitGroup
}

// write runs do in a transaction that others may share. It runs again if one of those fails,
// so it must change nothing outside the transaction but its own results.
func (l *Ledger) write(do func(*txn) error) error {
	m, q := &member{do: do}, &l.queue
	q.Lock()
	queued := q.busy
	q.busy, q.members = true, append(q.members, m)
	if queued {
		m.woken.Add(1)
	}
	q.Unlock()
	if m.woken.Wait(); queued && !m.leads {
		return m.err
	}
	if queued || l.inFlight.Load() > 0 {
		runtime.Gosched() // calls come in crowds, and with no core to spare nobody could join unless the leader made way
	}
	q.Lock()
	group := q.members
	q.members = make([]*member, 0, len(group))
	q.Unlock()

	l.commit(group)

	for _, follower := range group[1:] {
		follower.woken.Done()
	}
	q.Lock()
	if q.busy = len(q.members) > 0; q.busy {
		q.members[0].leads = true
		q.members[0].woken.Done()
	}
	q.Unlock()
	return m.err
}

// scrub empties the write-ahead log in its turn, so that the queue is the one place where writers wait.
func (l *Ledger) scrub() error { return l.write(nil) }

// commit sets each member's error. When one fails, the rest start over without it, which spares every call a savepoint.
func (l *Ledger) commit(group []*member) {
	if i := slices.IndexFunc(group, func(m *member) bool { return m.do == nil }); i >= 0 {
		group[i].err = l.db.Scrub()
		group = slices.Concat(group[:i], group[i+1:])
	}
	for q, x, size := &l.queue, &l.txn, maxGroup; len(group) > 0; {
		ended := min(len(group), size)
		q.group, q.failed = group[:ended], -1
		err := l.db.Write(q.transaction)
		q.unproven = q.unproven || err != nil && q.failed < 0
		switch q.group = nil; {
		case err == nil:
			q.unproven = q.unproven && x.seen == x.log.Head()
			x.seen = x.log.Head()
			l.waiters.wake(x.changes)
		case errors.Is(err, store.ErrStatement) && ended > 1:
			size = 1 // whose it was shows only when each is alone
			continue
		case q.failed >= 0:
			group[q.failed].err = err
			group = slices.Concat(group[:q.failed], group[q.failed+1:])
			continue
		case errors.Is(err, store.ErrInDoubt):
			err = doubt{err, x.log.Head()}
		case !errors.Is(err, store.ErrUnflushed) && !errors.Is(err, store.ErrStatement):
			ended = len(group) // the store is down, and the rest need not each wait to hear that
		}
		for _, m := range group[:ended] {
			m.err = err
		}
		group = group[ended:]
	}
}

func (l *Ledger) runGroup(tx store.Tx) error {
	q, x := &l.queue, &l.txn
	if err := x.begin(tx, l.now); err != nil {
		return err
	}
	if err := x.checkTakeover(); err != nil {
		return err
	}
	for i, m := range q.group {
		q.failed = i
		if err := m.do(x); err != nil {
			return err
		}
	}
	if q.failed = -1; len(x.changes) > 0 {
		tx.Announce()
	}
	return x.log.End(tx)
}

// contained turns a panic into an error, so that its transaction is rolled back and the store serves the next call.
func contained(do func(store.Tx) error) func(store.Tx) error {
	return func(tx store.Tx) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				fault, ok := cause.(runtime.Error)
				if err = fmt.Errorf("tollgate has a bug: please report it (a panic with a %T)", cause); ok { // any other may quote an argument
					err = fmt.Errorf("tollgate has a bug: please report it (%w)", fault)
				}
			}
		}()
		return do(tx)
	}
}
