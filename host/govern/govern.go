// Package govern is all that can be done with stored policies, once for the commands, REST, the console and MCP.
//
// A proposal changes nothing. Only [Desk.Ratify] puts one in force: on the word of a reviewer other than its proposer,
// about the digest of what that reviewer was shown. Whoever calls this package has authenticated the person it names.
package govern

import (
	"context"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// A Desk works on the stored policies of one config.
type Desk struct {
	Ledger *ledger.Ledger
	Config *config.Config
	// Engine and Rules are a running gateway's. Without them, an operation loads what it needs.
	Engine *wasm.Engine
	Rules  *policy.Set
}

// read gives do the sound set. While there is none, every operation but Recover fails with the cause.
func (d Desk) read(do func(stored.Table, stored.Set) error) error {
	return d.Ledger.ReadPolicies(func(t stored.Table) error {
		set, err := t.Set()
		if err != nil {
			return err
		}
		return do(t, set)
	})
}

func (d Desk) change(do func(stored.Table, stored.Set) (audit.Event, error)) error {
	return d.Ledger.ChangePolicies(func(t stored.Table) (audit.Event, error) {
		set, err := t.Set()
		if err != nil {
			return audit.Event{}, err
		}
		return do(t, set)
	})
}

// turn lets a gateway's callers load one proposal at a time, since each of its modules may fill its memory.
var turn = make(chan struct{}, 1)

// load sets up the rules of cfg, which last until use returns.
func (d Desk) load(ctx context.Context, cfg *config.Config, use func(*policy.Set) error) (err error) {
	if d.Engine == nil {
		if d.Engine, err = wasm.NewEngine(cfg.Cache); err != nil {
			return err
		}
		defer d.Engine.Close()
	} else {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	modules, err := loader.Load(ctx, d.Engine, cfg)
	if err != nil {
		return err
	}
	defer modules.Close()
	own := loader.OwnFiles(d.Config)
	rules, err := modules.Rules(ctx, cfg, own, map[string]wasm.Fact{"path": own.PathFact(cfg.Dir)})
	if err != nil {
		return err
	}
	return use(rules)
}

// An Actor is a reviewer, or else a principal that has only a Name.
type Actor struct {
	review.Reviewer
	Principal bool
}

// Caller returns the actor that makes a tool call.
func Caller(c *call.Caller) Actor { return Actor{review.Reviewer{Name: c.Principal}, true} }

func event(eventType string, v *stored.Version, who Actor, reason string) audit.Event {
	e := audit.Event{Type: eventType, Rule: v.Name, Digest: v.Digest, Code: call.Code(v.State), Reviewer: who.Name, Passkey: who.Passkey, Reason: reason}
	if who.Principal {
		e.Principal, e.Reviewer = who.Name, ""
	}
	return e
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", stored.ErrInvalid, fmt.Sprintf(format, args...))
}

func conflict(format string, args ...any) error {
	return fmt.Errorf("%w: %s", stored.ErrConflict, fmt.Sprintf(format, args...))
}

func checkTokens(tokens []string) error {
	if err := call.CheckTokens(tokens); err != nil {
		return invalid("%v", err)
	}
	return nil
}
