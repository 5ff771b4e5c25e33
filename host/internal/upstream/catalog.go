package upstream

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// patience is how long a listing waits for a slow server while others are ready. Some clients give up at 10 s.
const patience = 8 * time.Second

// A Catalog is the servers and their tools at one moment. It never changes.
type Catalog struct {
	Servers []*Status
	Tools   []*Tool
	// Replaced is closed when there is a newer catalog.
	Replaced chan struct{}

	byName   map[string]*Tool
	byDigest map[call.Digest]*Tool
}

// A Tool is a target under the name that clients know it by.
type Tool struct {
	*call.Target
	Listed string
	status *Status
}

// Vet returns the reason, if any, why a built-in server would refuse the call. It runs nothing.
func (t *Tool) Vet(c *call.Call) error {
	if vetter, ok := t.status.server.(interface{ Vet(*call.Call) error }); ok {
		return vetter.Vet(c)
	}
	return nil
}

func newCatalog(servers []*Status) *Catalog {
	c := &Catalog{Servers: servers, Replaced: make(chan struct{}), byDigest: map[call.Digest]*Tool{}}
	for _, status := range servers {
		for _, target := range status.targets {
			c.Tools = append(c.Tools, &Tool{Target: target, status: status})
		}
	}
	c.byName = assignNames(c.Tools, servers)
	c.Tools = slices.DeleteFunc(c.Tools, func(t *Tool) bool { return t.Listed == "" })
	for _, tool := range c.Tools {
		c.byDigest[tool.Digest] = tool
	}
	return c
}

// publish replaces the catalog. The caller holds e.mu.
func (e *Executor) publish() {
	var servers []*Status
	for _, s := range e.slots {
		servers = append(servers, new(s.status))
	}
	close(e.catalog.Swap(newCatalog(servers)).Replaced)
}

// Catalog returns the catalog as it stands.
func (e *Executor) Catalog() *Catalog { return e.catalog.Load() }

// Settled returns the catalog once every server has listed its tools or failed, or when ctx ends.
func (e *Executor) Settled(ctx context.Context) *Catalog {
	c := e.Catalog()
	for _, status := range c.Servers {
		c = e.await(ctx, status)
	}
	return c
}

// Usable is Settled, except that a slow server does not keep the tools of the others back for long.
func (e *Executor) Usable(ctx context.Context) *Catalog {
	c := e.Catalog()
	for _, status := range c.Servers {
		patient, done := context.WithDeadline(ctx, status.busySince.Add(patience))
		c = e.await(patient, status)
		done()
	}
	for len(c.Tools) == 0 && slices.ContainsFunc(c.Servers, (*Status).starting) && ctx.Err() == nil {
		c = e.next(ctx, c)
	}
	return c
}

// Find returns the tool that is listed under name, or nil. It waits only for servers that could have it.
func (e *Executor) Find(ctx context.Context, name string) *Tool {
	c := e.Catalog()
	if tool := c.byName[name]; tool != nil {
		return e.await(ctx, tool.status).byName[name]
	}
	for first := c; c.byName[name] == nil && ctx.Err() == nil; c = e.next(ctx, c) {
		if !slices.ContainsFunc(first.Servers, func(s *Status) bool { return strings.HasPrefix(name, s.prefix) && c.awaits(s) }) {
			return nil
		}
	}
	return c.byName[name]
}

// await returns a catalog in which the start or listing that status shows, if any, has ended.
func (e *Executor) await(ctx context.Context, status *Status) *Catalog {
	c := e.Catalog()
	for c.awaits(status) && ctx.Err() == nil {
		c = e.next(ctx, c)
	}
	return c
}

func (c *Catalog) awaits(earlier *Status) bool {
	return !earlier.busySince.IsZero() &&
		slices.ContainsFunc(c.Servers, func(now *Status) bool { return now.slot == earlier.slot && now.attempts == earlier.attempts })
}

func (s *Status) starting() bool { return s.attempts == 0 }

func (e *Executor) next(ctx context.Context, c *Catalog) *Catalog {
	select {
	case <-c.Replaced:
	case <-ctx.Done():
	}
	return e.Catalog()
}
