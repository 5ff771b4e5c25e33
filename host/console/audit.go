package console

import (
	"cmp"
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
)

const (
	recentCalls = 20
	// textWindow is how many events one page of a search for text looks at, since the index may rule out none.
	textWindow = 25_000
)

// An eventPage has the newest events first.
type eventPage struct {
	Events []audit.Event `json:"events"`
	// Next is the "before" of the next page, if there may be one.
	Next int64 `json:"next,omitzero"`
}

// events answers with the newest events that the filter picks.
func (c *Console) events(ctx context.Context, filter audit.Filter) (page eventPage, err error) {
	if filter.Text != "" {
		first, last, err := c.ledger.Kept()
		if err != nil {
			return page, err
		}
		if from := min(cmp.Or(filter.Before, last+1), last+1) - textWindow; from > first {
			filter.After, page.Next = from-1, from
		}
	}
	filter.Newest = true
	for e, err := range c.ledger.Events(ctx, filter) {
		if err != nil {
			return page, err
		}
		if page.Events = append(page.Events, e); len(page.Events) == filter.Last {
			page.Next = e.Seq
		}
	}
	return page, nil
}

func (c *Console) listEvents(v *visit) (any, error) {
	before, limit, err := v.page()
	if err != nil {
		return nil, err
	}
	get := v.URL.Query().Get
	filter := audit.Filter{Before: before, Last: limit, Text: get("q")}
	for name, value := range filter.Fields() {
		*value = get(name)
	}
	return c.events(v.Context(), filter)
}

func (c *Console) recentCalls(v *visit) (any, error) {
	r, err := c.ledger.Request(v.Context(), v.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return c.events(v.Context(), audit.Filter{Principal: r.Principal, Type: audit.Decision, Last: recentCalls})
}

func (c *Console) verify(v *visit) (any, error) {
	return c.ledger.Verify(v.Context())
}

func (c *Console) countVerdicts(v *visit) (any, error) {
	seconds, badStep := v.number("step", 3600, 31*24*3600)
	n, badCount := v.number("buckets", 24, 1000)
	if err := cmp.Or(badStep, badCount); err != nil {
		return nil, err
	}
	step := time.Duration(seconds) * time.Second
	counts, err := c.ledger.Verdicts(v.Context(), time.Now().Truncate(step).Add(-time.Duration(n-1)*step), step, int(n))
	buckets := make([]map[string]any, len(counts))
	for i, b := range counts {
		buckets[i] = map[string]any{"time": b.Start, "allow": b.Allow, "review": b.Review, "deny": b.Deny}
	}
	return map[string]any{"step": seconds, "buckets": buckets}, err
}
