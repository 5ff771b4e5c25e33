package ledger

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// spansPerWindow bounds the size of a counter, however many calls it has counted.
const spansPerWindow = 60

// A counter is what has been charged to one budget of a limit. It is one sealed row, since a sum is made of arguments.
type counter struct {
	id     string
	limit  string
	window int64  // like all times here, in microseconds
	spans  []span // oldest first
}

// A span joins the charges that came within a sixtieth of the window. They all count until the last has left the window,
// so a budget may come back that much late, and never early.
type span struct {
	first, last int64
	sum         call.Amount
}

const spanSize = 16 + len(call.Amount{})

// loadCounter returns the counter of a charge without what has left its window.
func loadCounter(tx store.Tx, key *keys.Key, charge call.Charge, now time.Time) (*counter, error) {
	c := &counter{id: key.Blind(charge.Counter[:]), limit: charge.Limit, window: charge.Window.Microseconds()}
	for row, err := range tx.Query("SELECT sealed FROM counters WHERE id = $1 AND expires > $2", c.id, now.UnixMicro()) {
		if err != nil {
			return nil, err
		}
		plain, err := key.Unseal(row.Bytes(0), c.place())
		if err != nil && !charge.Monitor {
			return nil, fmt.Errorf("a counter of rule %q was tampered with: wait out its window, or rename the rule to start its counters anew", charge.Rule)
		}
		c.spans = make([]span, 0, len(plain)/spanSize+1)
		for b := range slices.Chunk(plain, spanSize) {
			c.spans = append(c.spans, span{int64(binary.BigEndian.Uint64(b)), int64(binary.BigEndian.Uint64(b[8:])), call.Amount(b[16:])})
		}
	}
	c.age(now.UnixMicro())
	return c, nil
}

func (c *counter) place() []byte { return []byte("counter " + c.id) }

func (c *counter) age(now int64) {
	c.spans = slices.DeleteFunc(c.spans, func(s span) bool { return s.last+c.window <= now })
}

func (c *counter) used() (sum call.Amount) {
	for i := range c.spans {
		sum = sum.Plus(c.spans[i].sum)
	}
	return sum
}

// add returns the start of the span that took the amount. If the clock has gone back, that is the newest.
func (c *counter) add(amount call.Amount, now int64) (first int64) {
	if n := len(c.spans); n == 0 || now-c.spans[n-1].first >= c.window/spansPerWindow {
		c.spans = append(c.spans, span{first: now})
	}
	s := &c.spans[len(c.spans)-1]
	s.last, s.sum = max(s.last, now), s.sum.Plus(amount)
	return s.first
}

func (x *txn) putCounter(c *counter) error {
	plain := make([]byte, 0, len(c.spans)*spanSize)
	for i := range c.spans {
		s := &c.spans[i]
		plain = append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(plain, uint64(s.first)), uint64(s.last)), s.sum[:]...)
	}
	return x.Tx.Exec(`INSERT INTO counters (id, name, lasts, expires, sealed) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET lasts = $3, expires = $4, sealed = $5`,
		c.id, c.limit, c.window, c.spans[len(c.spans)-1].last+c.window, x.Key.Seal(plain, c.place()))
}

// Lengthen makes the counters of a limit last for its window, if they were last charged under a shorter one.
func (l *Ledger) Lengthen(limit string, window time.Duration) error {
	const shorter = " WHERE name = $1 AND lasts < $2"
	var found int64
	err := l.db.Read(func(tx store.Tx) (err error) {
		found, err = store.Int(tx, "SELECT 1 FROM counters"+shorter+" LIMIT 1", limit, window.Microseconds())
		return err
	})
	if err != nil || found == 0 {
		return err
	}
	return l.write(func(x *txn) error {
		x.Tx.Flush()
		return x.Tx.Exec("UPDATE counters SET expires = expires - lasts + $2, lasts = $2"+shorter, limit, window.Microseconds())
	})
}

// A payment is a charge that has been made, to the span that begins at first.
type payment struct {
	call.Charge
	first int64
}

func (x *txn) charge(c *counter, charge call.Charge) (payment, error) {
	if !charge.Monitor {
		x.Tx.Flush() // even for a read, or a crash would give the budget back
	}
	paid := payment{charge, c.add(charge.Amount, x.now.UnixMicro())}
	return paid, x.putCounter(c)
}

// refund takes back the payments of a call that its server never saw.
func (x *txn) refund(paid []payment) error {
	for _, p := range paid {
		c, err := loadCounter(x.Tx, x.Key, p.Charge, x.now)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(c.spans, func(s span) bool { return s.first == p.first }); i >= 0 {
			c.spans[i].sum = c.spans[i].sum.Minus(p.Amount)
			if err := x.putCounter(c); err != nil {
				return err
			}
		}
	}
	return nil
}
