package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// Past returns what is true now of all that a decision on c rests on. It charges nothing.
func (l *Ledger) Past(_ context.Context, c *call.Call, basis *call.Basis) (past call.Past, err error) {
	err = l.read(func(table review.Table) (err error) {
		past, _, err = recall(table, &Ticket{call: c}, basis, l.now())
		return err
	})
	return past, err
}

// LastMarks returns the principal's marks as this process last found them: a guess, which Admit checks.
func (l *Ledger) LastMarks(principal string) []string {
	found, _ := l.lastMarks.Load(principal)
	marks, _ := found.([]string)
	return marks
}

func (l *Ledger) rememberMarks(principal string, marks []string) {
	if len(marks) == 0 {
		l.lastMarks.Delete(principal)
	} else {
		l.lastMarks.Store(principal, marks)
	}
}

// recall also returns the counter of each charge. A later round has none: it stands to each limit as its first round did.
func recall(table review.Table, t *Ticket, basis *call.Basis, now time.Time) (past call.Past, counters []*counter, err error) {
	if basis == nil {
		return past, nil, nil
	}
	if basis.ReadsMarks {
		if past.Marks, err = table.Tokens(t.call.Caller.Principal, now); err != nil {
			return past, nil, err
		}
	}
	for _, charge := range basis.Charges {
		total := charge.Amount
		if t.round == nil {
			c, err := loadCounter(table.Tx, table.Key, charge, now)
			if err != nil {
				return past, nil, err
			}
			counters, total = append(counters, c), total.Plus(c.used())
		}
		if total.Exceeds(charge.Max) || t.round != nil && slices.Contains(t.round.Exceeded, charge.Rule) {
			past.Exceeded = append(past.Exceeded, charge.Rule)
		}
	}
	past.Exceeded = slices.Compact(past.Exceeded) // a batch has several charges for one rule
	return past, counters, nil
}

// sweep erases the counters and marks that have run out, in batches that hold up no call for long. What fails is tried again soon.
func (l *Ledger) sweep(ctx context.Context) {
	for ctx.Err() == nil {
		var due int64
		err := l.db.Read(func(tx store.Tx) (err error) {
			due, err = store.Int(tx, "SELECT 1 FROM counters WHERE expires <= $1 UNION ALL SELECT 1 FROM marks WHERE expires <= $1 LIMIT 1", l.now().UnixMicro())
			return err
		})
		if err != nil || due == 0 || l.write((*txn).sweep) != nil {
			return
		}
	}
}

func (x *txn) sweep() error {
	if err := x.Tx.Exec("DELETE FROM marks WHERE expires <= $1", x.now.UnixMicro()); err != nil {
		return err
	}
	return x.Tx.Exec("DELETE FROM counters WHERE id IN (SELECT id FROM counters WHERE expires <= $1 LIMIT 500)", x.now.UnixMicro())
}
