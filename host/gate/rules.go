package gate

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// A Setup is all that a config gives the gate.
type Setup struct {
	Rules   *policy.Set
	Servers []upstream.Spec
	// Hold is how long a call waits for a person.
	Hold time.Duration
}

// rules is what the gate judges by, until it is replaced.
type rules struct {
	Setup    // zero while the first is loading
	replaced chan struct{}
	plans    atomic.Pointer[plans]
}

// plans keeps the plan of each tool for as long as its catalog lasts.
type plans struct {
	catalog *upstream.Catalog
	byTool  sync.Map
}

// New returns a gate at which calls wait for the first Configure.
func New(l *ledger.Ledger, executor *upstream.Executor, log *slog.Logger) *Gate {
	return &Gate{ledger: l, executor: executor, log: log, rules: &rules{replaced: make(chan struct{})}}
}

// Configure changes the rules and the servers in one step. A call finds its tool first and its rules second,
// so it never meets a new server under old rules, and the executor refuses an old server under new ones.
func (g *Gate) Configure(setup Setup) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.executor.Configure(setup.Servers)
	close(g.rules.replaced)
	g.rules = &rules{Setup: setup, replaced: make(chan struct{})}
}

func (g *Gate) current() *rules {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.rules
}

func (g *Gate) awaitRules(ctx context.Context) (*rules, error) {
	if first := g.current(); first.Rules == nil {
		select {
		case <-first.replaced:
		case <-ctx.Done():
			return nil, errors.New("tollgate stopped before its rules were loaded, and nothing ran: its stderr has the cause")
		}
	}
	return g.current(), nil
}

// Changes yields at once, and then after each change of the rules or the tools, until ctx ends.
func (g *Gate) Changes(ctx context.Context) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		for ctx.Err() == nil {
			rules, catalog := g.current(), g.executor.Catalog()
			if !yield(struct{}{}) {
				return
			}
			select {
			case <-rules.replaced:
			case <-catalog.Replaced:
			case <-ctx.Done():
			}
		}
	}
}

func (g *Gate) plan(r *rules, tool *upstream.Tool) *policy.Plan {
	cache := r.plans.Load()
	if catalog := g.executor.Catalog(); cache == nil || cache.catalog != catalog {
		cache = &plans{catalog: catalog}
		r.plans.Store(cache)
	}
	plan, ok := cache.byTool.Load(tool)
	if !ok {
		plan, _ = cache.byTool.LoadOrStore(tool, Plan(r.Rules, tool))
	}
	return plan.(*policy.Plan)
}

// Plan returns what a tool's calls are judged by: the rules, and a built-in server's own refusals.
func Plan(set *policy.Set, tool *upstream.Tool) *policy.Plan {
	return set.Plan(tool.Target, policy.Guard{Rule: policy.GatewayRule, Code: call.CodeSandbox, Check: tool.Vet})
}
