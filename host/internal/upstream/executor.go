// Package upstream runs the servers behind the gateway, and is the only code that can call a tool, read a
// resource or get a prompt. It does so for a permit and nothing else, cannot mint one, and never repeats what
// may have run. Principals share no session with a server unless it is configured as shared.
package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

// A Spec says how to reach a server.
type Spec struct {
	*config.Server
	// Builtin, if set, opens a server in this process.
	Builtin func() (Server, error)
	// Transport carries one principal's requests to a URL, with that principal's login.
	// The principal is "" for a shared server.
	Transport func(principal string) http.RoundTripper
}

// A NotSentError is the failure of a call that the server cannot have acted on.
type NotSentError struct{ Cause error }

func (e NotSentError) Error() string { return e.Cause.Error() }
func (e NotSentError) Unwrap() error { return e.Cause }

// An Executor keeps sessions with a set of servers, and spends permits on them.
type Executor struct {
	permits *permit.Redeemer
	log     *slog.Logger

	ctx   context.Context
	stop  context.CancelFunc
	lives sync.WaitGroup

	processes processes
	failures  sync.Map // by server's name

	mu     sync.RWMutex
	specs  []Spec
	views  map[viewKey]*View
	shared []*slot
}

// NewExecutor returns an executor with no servers.
func NewExecutor(permits *permit.Redeemer, log *slog.Logger) *Executor {
	e := &Executor{permits: permits, log: log, views: map[viewKey]*View{}}
	e.ctx, e.stop = context.WithCancel(context.Background())
	return e
}

// Configure sets the servers, which start when they are first needed. One that is already running under the
// same identity is left alone. One that is no longer wanted stops once its calls have ended.
func (e *Executor) Configure(specs []Spec) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.specs = specs
	e.shared = e.refill(e.shared, func(spec Spec) bool { return spec.Shared }, nil)
	for _, v := range e.views {
		e.furnish(v)
	}
}

// refill returns a slot for each wanted spec: one of old if it fits. It retires the rest of old.
func (e *Executor) refill(old []*slot, wanted func(Spec) bool, owner *View) (slots []*slot) {
	old = slices.Clone(old)
	for _, spec := range e.specs {
		if !wanted(spec) {
			continue
		}
		var s *slot
		if i := slices.IndexFunc(old, func(s *slot) bool { return s.spec.Load().Identity == spec.Identity }); i >= 0 {
			s = old[i]
			old = slices.Delete(old, i, i+1)
		} else {
			s = &slot{executor: e, owner: owner, log: e.log.With("server", spec.Name)}
		}
		s.spec.Store(&spec)
		slots = append(slots, s)
	}
	for _, s := range old {
		s.retire()
	}
	return slots
}

// furnish gives a view its slots, in the config's order. The caller holds e.mu.
func (e *Executor) furnish(v *View) {
	v.own = e.refill(v.own, func(spec Spec) bool { return !spec.Shared }, v)
	var all []*slot
	for _, spec := range e.specs {
		pool := v.own
		if spec.Shared {
			pool = e.shared
		}
		all = append(all, pool[slices.IndexFunc(pool, func(s *slot) bool { return s.spec.Load().Name == spec.Name })])
	}
	v.slots.Store(&all)
}

// Close stops all servers, side by side, and waits until they are gone.
func (e *Executor) Close() {
	e.Configure(nil)
	e.stop()
	e.lives.Wait()
}

// Run spends a permit on its call. The error gives the cause when there is no answer.
func (v *View) Run(ctx context.Context, p *permit.Permit, listener call.Listener) (call.Answer, call.Outcome, error) {
	c, err := v.executor.permits.Redeem(p)
	if err != nil {
		return call.Answer{}, call.NotSent, err
	}
	answer, err := v.send(ctx, c, listener)
	if errors.Is(err, errSessionGone) { // the server turned the call away unread, and the gateway has shaken hands again
		answer, err = v.send(ctx, c, listener)
	}
	// A server that keeps state from an earlier round has begun the call, whatever becomes of this one.
	if _, notSent := errors.AsType[NotSentError](err); notSent && c.Round.State == nil {
		return answer, call.NotSent, err
	} else if err != nil {
		return answer, call.Unknown, err
	}
	return answer, answer.Outcome(), nil
}

var errChanged = errors.New("its server or its definition was changed or removed after the call was judged")

// send holds the call to all that its permit binds, and then sends it.
func (v *View) send(ctx context.Context, c *call.Call, listener call.Listener) (call.Answer, error) {
	if c.Caller.Principal != v.key.principal {
		return call.Answer{}, NotSentError{errors.New("the permit is another principal's")}
	}
	s := v.slotOf(c.Target)
	if s == nil {
		return call.Answer{}, NotSentError{errChanged}
	}
	l, err := s.acquire(ctx, true)
	if err != nil {
		return call.Answer{}, NotSentError{notRunning(c.Server, err)}
	}
	defer s.release(l)
	if c.Kind != call.KindResource && s.list(ctx, rpc.FamilyOf(c.Kind), forever).byDigest[c.Target.Digest] == nil {
		return call.Answer{}, NotSentError{errChanged}
	}
	return l.link.call(ctx, c, listener)
}

// notRunning leaves out a cause that may quote the server's stderr, which is not for the agent.
func notRunning(server string, cause error) error {
	if notSent, ok := errors.AsType[NotSentError](cause); ok {
		return fmt.Errorf("server %q cannot be reached: %w", server, notSent.Cause)
	}
	return fmt.Errorf("server %q is not running: the user can see why with `tollgate check`", server)
}

func (v *View) slotOf(target *call.Target) *slot {
	for _, s := range *v.slots.Load() {
		if s.spec.Load().Identity == target.Identity {
			return s
		}
	}
	return nil
}

// Replaced reports whether another server has taken the name of the entry's.
func (v *View) Replaced(e *Entry) bool {
	v.executor.mu.RLock() // a reload may be halfway
	defer v.executor.mu.RUnlock()
	return slices.ContainsFunc(*v.slots.Load(), func(s *slot) bool { return s != e.slot && s.spec.Load().Name == e.Server })
}
