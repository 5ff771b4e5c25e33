package gate

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/provider"
	"github.com/tollgate-mcp/tollgate/host/replay"
)

// A Setup is all that a config gives the gate.
type Setup struct {
	Rules   *policy.Set
	Servers []upstream.Spec
	// Providers has each one that a rule names.
	Providers provider.Panel
	// Hold is how long a call waits for a person.
	Hold time.Duration
	// Elicit lets the prompt of the client on stdio approve.
	Elicit bool
	// Replay says whether calls are recorded, which Recorder then does.
	Replay   config.Replay
	Recorder *replay.Recorder
	// Callers, if set, changes who may call. It runs within the same step, so that a new principal never meets old rules.
	Callers func()
	// CatchUp calls SetRules if the stored policies are no longer those of Rules.
	CatchUp func() error
}

// New returns a gate at which calls wait for the first Configure.
func New(l *ledger.Ledger, executor *upstream.Executor, log *slog.Logger) *Gate {
	g := &Gate{ledger: l, executor: executor, log: log, loaded: make(chan struct{}), observer: unobserved{}}
	g.open, g.shut = context.WithCancel(context.Background())
	return g
}

// Configure changes the rules and the servers in one step. A call finds its target first and its rules second,
// so it never meets a new server under old rules, and the executor refuses an old server under new ones.
func (g *Gate) Configure(setup Setup) {
	g.mu.Lock()
	if setup.Callers != nil {
		setup.Callers()
	}
	g.executor.Configure(setup.Servers)
	if g.setup == nil {
		close(g.loaded)
	}
	g.setup = &setup
	g.mu.Unlock()
	g.announce(setup.Rules)
}

// announce follows each change of the rules.
func (g *Gate) announce(rules *policy.Set) {
	g.executor.Changed()
	for _, rule := range rules.Rules {
		if rule.Limit == nil {
			continue
		}
		if err := g.ledger.Lengthen(rule.Limit.Name, rule.Limit.Window); err != nil {
			g.log.Error("if this limit's window was made longer, its budgets may come back at the old end: reload the config", "rule", rule.Name, "cause", err)
		}
	}
}

func (g *Gate) current() *Setup {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.setup
}

// AwaitRules returns once there are rules.
func (g *Gate) AwaitRules(ctx context.Context) error {
	if g.current() != nil {
		return nil
	}
	select {
	case <-g.loaded:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("tollgate stopped before its rules were loaded, and nothing ran: %w", context.Cause(ctx))
	}
}
