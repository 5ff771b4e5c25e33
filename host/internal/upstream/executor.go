// Package upstream runs the servers behind the gateway, and is the only code that can call their tools.
// It does so for a permit and nothing else, cannot mint one, and never sends a call twice.
package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Server is anything that has tools: a child process, or code in this one.
type Server interface {
	// Tools returns the definition of each tool.
	Tools(ctx context.Context) ([]jsontree.Value, error)
	// Call runs a tool. An error means that no answer came; unless it is a NotSentError, the tool may have run.
	Call(ctx context.Context, c *call.Call, listener call.Listener) (call.Answer, error)
	Close() error
}

// A NotSentError is the failure of a call that the server cannot have seen.
type NotSentError struct{ Cause error }

func (e NotSentError) Error() string { return e.Cause.Error() }

// A Spec says how to start a server.
type Spec struct {
	Name, Prefix string
	Identity     call.Digest
	// Open starts the server. Its context bounds the start, not the server's life.
	Open func(ctx context.Context, events Events) (Server, error)
}

// Events is how a server tells of what happens to it between calls. Neither function blocks.
type Events struct {
	ToolsChanged func()
	Lost         func(cause error)
}

// An Executor keeps a set of servers running, and spends permits on them.
type Executor struct {
	permits *permit.Redeemer
	log     *slog.Logger
	catalog atomic.Pointer[Catalog]

	ctx         context.Context
	stop        context.CancelFunc
	supervisors sync.WaitGroup

	mu    sync.Mutex // guards slots and each one's status
	slots []*slot
}

// NewExecutor returns an executor with no servers.
func NewExecutor(permits *permit.Redeemer, log *slog.Logger) *Executor {
	e := &Executor{permits: permits, log: log}
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.catalog.Store(newCatalog(nil))
	return e
}

// Configure sets the servers, and returns without waiting for them. One that is already running under the
// same identity is left alone. One that is no longer wanted stops once its calls have ended.
func (e *Executor) Configure(specs []Spec) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return
	}
	unwanted := e.slots
	e.slots = nil
	for _, spec := range specs {
		var s *slot
		if i := slices.IndexFunc(unwanted, func(s *slot) bool { return s.spec.Identity == spec.Identity }); i >= 0 {
			s = unwanted[i]
			unwanted = slices.Delete(unwanted, i, i+1)
		} else {
			s = e.startSlot(spec)
		}
		s.status.prefix = spec.Prefix
		e.slots = append(e.slots, s)
	}
	e.publish()
	for _, s := range unwanted {
		e.supervisors.Go(s.retire)
	}
}

// Run spends a permit on its call. The error gives the cause when there is no answer.
func (e *Executor) Run(ctx context.Context, p *permit.Permit, listener call.Listener) (call.Answer, call.Outcome, error) {
	c, err := e.permits.Redeem(p)
	if err != nil {
		return call.Answer{}, call.NotSent, err
	}
	tool := e.catalog.Load().byDigest[c.Target.Digest]
	if tool == nil {
		return call.Answer{}, call.NotSent, errors.New("the tool was changed or removed after the call was judged")
	}
	if tool.status.server == nil || !tool.status.slot.calls.TryRLock() {
		return call.Answer{}, call.NotSent, fmt.Errorf("server %q is not running", c.Server)
	}
	defer tool.status.slot.calls.RUnlock()
	answer, err := tool.status.server.Call(ctx, c, listener)
	switch _, notSent := errors.AsType[NotSentError](err); {
	case notSent:
		return answer, call.NotSent, err
	case err != nil:
		return answer, call.Unknown, err
	case answer.Error || answer.Failed:
		return answer, call.Failed, nil
	}
	return answer, call.Executed, nil
}

// Close stops all servers, side by side, and waits until they are gone.
func (e *Executor) Close() {
	e.mu.Lock()
	e.stop() // under the lock, so that a reload starts nothing after it
	e.mu.Unlock()
	e.supervisors.Wait()
}
