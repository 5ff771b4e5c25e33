package ledger

import (
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// clockSlack is how far the clock may step back, as it does when it is corrected, and be taken to stand still.
const clockSlack = 2 * time.Second

var wallClock = time.Now

// now is as precise as the times that are stored.
// It is the database's time, so that replicas whose own clocks differ agree on what has expired.
func (l *Ledger) now() time.Time {
	return wallClock().Add(l.db.Skew()).UTC().Truncate(time.Microsecond)
}

// checkClock comes before anything is judged by x.now. It compares that with the latest time that any process has seen,
// and then moves the mark to the present, backward too, so that a clock that once ran ahead does no lasting harm.
func (x *txn) checkClock() error {
	if x.clockChecked {
		return nil
	}
	x.clockChecked = true
	stored, err := store.Int(x.Tx, "SELECT mark FROM clock")
	if err != nil {
		return err
	}
	logged, err := audit.LastTime(x.Tx)
	if err != nil {
		return err
	}
	mark := time.UnixMicro(max(stored, logged.UnixMicro())).UTC()
	if back := mark.Sub(x.now); back > clockSlack {
		if err := x.rewind(back); err != nil {
			return err
		}
	} else if back > 0 {
		x.now = mark
	}
	return x.Tx.Exec("UPDATE clock SET mark = $1", x.now.UnixMicro())
}

// rewind ends every approval and grant, and leaves all else the time that it had.
func (x *txn) rewind(by time.Duration) error {
	x.Tx.Flush()
	ids, err := store.Texts(x.Tx, "SELECT id FROM requests")
	if err != nil {
		return err
	}
	for _, id := range ids {
		r, err := x.Get(id)
		if r != nil && err == nil {
			r.Rewind(by, x.now)
			err = x.Put(r)
		}
		if err != nil && !errors.Is(err, review.ErrDamaged) {
			return err
		}
	}
	e := audit.Event{Type: audit.ClockSetBack, Details: call.Marshal(map[string]string{"by": by.String()})}
	return errors.Join(x.record(e), x.Tx.Exec("DELETE FROM grants"))
}

// markTime keeps the mark fresh while there are approvals or grants, and erases the grants that have ended.
func (l *Ledger) markTime() {
	var atStake int64
	err := l.db.Read(func(tx store.Tx) (err error) {
		atStake, err = store.Int(tx, "SELECT 1 FROM requests WHERE state = 'approved' UNION ALL SELECT 1 FROM grants LIMIT 1")
		return err
	})
	if err == nil && atStake > 0 {
		_ = l.write(func(x *txn) error { // it is tried again soon
			if err := x.checkClock(); err != nil {
				return err
			}
			return x.Tx.Exec("DELETE FROM grants WHERE expires <= $1", x.now.UnixMicro())
		})
	}
}
