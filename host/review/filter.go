package review

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A Filter picks requests. The zero Filter picks the newest hundred.
type Filter struct {
	// States, if not empty, are those that a request may be in.
	States []State
	// Search is looked for, in any case, in the id, principal, server, tool, rules and reviewers.
	Search string
	// Before, if positive, keeps the requests with a lower Number.
	Before int64
	Limit  int
}

func (f Filter) wants(state State) bool {
	return len(f.States) == 0 || slices.Contains(f.States, state)
}

// Picks reports whether r has the state and the text that f looks for.
func (f Filter) Picks(r *Request) bool {
	texts := []string{r.ID, r.Principal, r.Server, r.Tool}
	for _, d := range r.Demands {
		texts = append(texts, d.Rule)
	}
	for _, v := range r.Approvals {
		texts = append(texts, v.Name)
	}
	for _, v := range []*Vote{r.Rejection, r.Revocation} {
		if v != nil {
			texts = append(texts, v.Name)
		}
	}
	if r.Reconciliation != nil {
		texts = append(texts, r.Reconciliation.Name)
	}
	return f.wants(r.State) && strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(f.Search))
}

// Page returns the ids of some of the requests with demands that f may pick, newest first, and the Before of the next page.
// That is 0 after the last.
func (t Table) Page(f Filter) (ids []string, next int64, err error) {
	const size = 256
	rows := 0
	for row, err := range t.Tx.Query("SELECT id, state, number FROM requests WHERE number < $1 AND asked > 0 ORDER BY number DESC LIMIT $2",
		cmp.Or(max(f.Before, 0), math.MaxInt64), int64(size)) {
		if err != nil {
			return nil, 0, err
		}
		if stored := (Request{State: State(row.Text(1))}); f.wants(stored.State) || stored.Open() { // which may have run out
			ids = append(ids, row.Text(0))
		}
		if rows++; rows == size {
			next = row.Int(2)
		}
	}
	return ids, next, nil
}
