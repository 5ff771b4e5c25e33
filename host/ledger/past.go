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

// run admits a call if its decision rests on the past as it is, and adds the call to that past if it is permitted.
// No other writer comes between, in any process, so no race passes a limit or slips by a mark.
func (a *admission) run(x *txn) (err error) {
	*a = admission{txn: x, ctx: a.ctx, ticket: a.ticket, decision: a.decision, event: a.event}
	d := &a.decision
	if holds, err := x.inForce(d.Edition); !holds {
		a.State = NeedsRules
		return err
	}
	var counters []*counter
	if d.Basis != nil {
		var past call.Past
		if past, counters, err = recall(x.Table, a.ticket, d.Basis, x.now); err != nil {
			return err
		} else if !past.Equal(d.Basis.Past) {
			a.State, a.Past = NeedsPast, past
			return nil
		}
	}
	if err := a.settleStamped(); err != nil || a.State != Permitted {
		return err
	}
	for i, c := range counters {
		charge := d.Basis.Charges[i]
		if !charge.Monitor {
			x.Tx.Flush() // even for a read, or a crash would give the budget back
		}
		a.paid = append(a.paid, payment{charge, c.add(charge.Amount, x.now.UnixMicro())})
		if err := x.putCounter(c); err != nil {
			return err
		}
	}
	a.Marks = d.Marks
	return x.mark(a.ticket.call, a.ticket.id, d.Marks)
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
