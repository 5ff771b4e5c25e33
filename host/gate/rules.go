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

// rules is what the gate judges by, until it is replaced.
type rules struct {
	set      *policy.Set // nil while the first is loading
	hold     time.Duration
	replaced chan struct{}
	plans    atomic.Pointer[plans]
}

// plans keeps the plan of each tool for as long as its catalog lasts.
type plans struct {
	catalog *upstream.Catalog
	byTool  sync.Map
}

// New returns a gate at which calls wait for the first SetRules.
func New(l *ledger.Ledger, executor *upstream.Executor, log *slog.Logger) *Gate {
	g := &Gate{ledger: l, executor: executor, log: log}
	g.rules.Store(&rules{replaced: make(chan struct{})})
	return g
}

// SetRules puts rules in force. Hold is how long a call waits for a person.
func (g *Gate) SetRules(set *policy.Set, hold time.Duration) {
	close(g.rules.Swap(&rules{set: set, hold: hold, replaced: make(chan struct{})}).replaced)
}

func (g *Gate) awaitRules(ctx context.Context) (*rules, error) {
	if first := g.rules.Load(); first.set == nil {
		select {
		case <-first.replaced:
		case <-ctx.Done():
			return nil, errors.New("tollgate stopped before its rules were loaded, and nothing ran: its stderr has the cause")
		}
	}
	return g.rules.Load(), nil
}

// Changes yields at once, and then after each change of the rules or the tools, until ctx ends.
func (g *Gate) Changes(ctx context.Context) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		for ctx.Err() == nil {
			rules, catalog := g.rules.Load(), g.executor.Catalog()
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
		plan, _ = cache.byTool.LoadOrStore(tool, Plan(r.set, tool))
	}
	return plan.(*policy.Plan)
}

// Plan returns what a tool's calls are judged by: the rules, and a built-in server's own refusals.
func Plan(set *policy.Set, tool *upstream.Tool) *policy.Plan {
	return set.Plan(tool.Target, policy.Guard{Rule: policy.GatewayRule, Code: call.CodeSandbox, Check: tool.Vet})
}
