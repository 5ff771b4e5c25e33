package console

import (
	"cmp"
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
)

const recentCalls = 20

// events answers with the newest events that the filter and then keep pick.
func (c *Console) events(ctx context.Context, filter audit.Filter, limit int, keep func(audit.Event) bool) (any, error) {
	var events []audit.Event
	filter.Newest = true
	for e, err := range c.ledger.Events(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if keep(e) {
			events = append(events, e)
		}
		if len(events) == limit {
			break
		}
	}
	return map[string]any{"events": events}, nil
}

func (c *Console) listEvents(v *visit) (any, error) {
	before, limit, err := v.page()
	if err != nil {
		return nil, err
	}
	allowWait(v.w)
	get := v.URL.Query().Get
	fits := func(name, value string) bool { return get(name) == "" || get(name) == value }
	filter := audit.Filter{Before: before, Principal: get("principal"), Type: get("type"), Text: cmp.Or(get("q"), get("request"))}
	return c.events(v.Context(), filter, limit, func(e audit.Event) bool {
		return fits("verdict", e.Verdict) && fits("server", e.Server) && fits("tool", e.Tool) && fits("request", e.Request)
	})
}

func (c *Console) recentCalls(v *visit) (any, error) {
	r, err := c.ledger.Request(v.Context(), v.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return c.events(v.Context(), audit.Filter{Principal: r.Principal, Type: audit.Decision}, recentCalls, func(audit.Event) bool { return true })
}

func (c *Console) verify(v *visit) (any, error) {
	allowWait(v.w)
	return c.ledger.Verify(v.Context())
}

func (c *Console) countVerdicts(v *visit) (any, error) {
	seconds, badStep := v.number("step", 3600, 31*24*3600)
	n, badCount := v.number("buckets", 24, 1000)
	if err := cmp.Or(badStep, badCount); err != nil {
		return nil, err
	}
	allowWait(v.w)
	step := time.Duration(seconds) * time.Second
	counts, err := c.ledger.Verdicts(v.Context(), time.Now().Truncate(step).Add(-time.Duration(n-1)*step), step, int(n))
	buckets := make([]map[string]any, len(counts))
	for i, b := range counts {
		buckets[i] = map[string]any{"time": b.Start, "allow": b.Allow, "review": b.Review, "deny": b.Deny}
	}
	return map[string]any{"step": seconds, "buckets": buckets}, err
}
