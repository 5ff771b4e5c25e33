package review

import (
	"cmp"
	"fmt"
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
	query, args := "SELECT id, number FROM requests WHERE number < $1 AND asked > 0", []any{cmp.Or(max(f.Before, 0), math.MaxInt64), int64(size)}
	if len(f.States) > 0 { // so that the queue costs the same however long the history is
		states := append([]State{Pending, Approved, Executing}, f.States...) // an open one may have run out
		slices.Sort(states)
		var places []string
		for _, state := range slices.Compact(states) {
			args = append(args, string(state))
			places = append(places, fmt.Sprint("$", len(args)))
		}
		query += " AND state IN (" + strings.Join(places, ", ") + ")"
	}
	for row, err := range t.Tx.Query(query+" ORDER BY number DESC LIMIT $2", args...) {
		if err != nil {
			return nil, 0, err
		}
		if ids = append(ids, row.Text(0)); len(ids) == size {
			next = row.Int(1)
		}
	}
	return ids, next, nil
}
