package upstream

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// startLimit bounds a server's handshake, and each listing of its tools. A first `npx` needs much of it.
	startLimit = 30 * time.Second
	// A server that fails is started again after a pause that doubles between these.
	firstPause, longestPause = 250 * time.Millisecond, time.Minute
	// listingPause keeps a server that announces changes without end from taking a core.
	listingPause = 10 * time.Millisecond
)

// A slot keeps one configured server running.
type slot struct {
	executor *Executor
	spec     Spec
	log      *slog.Logger
	stop     context.CancelFunc
	calls    sync.RWMutex // read-held by each running call
	status   Status
}

// A Status is what is known of a server at one moment.
type Status struct {
	Name string
	// Err is why the server is not running. It may quote the server's stderr, so it is not for the agent.
	Err error
	// Instructions is the server's own advice to the model.
	Instructions string

	slot      *slot
	prefix    string
	server    Server
	targets   []*call.Target
	busySince time.Time // when a start or a new listing began; zero if there is none
	attempts  int       // starts and listings that have ended
}

func (e *Executor) startSlot(spec Spec) *slot {
	ctx, stop := context.WithCancel(e.ctx)
	s := &slot{executor: e, spec: spec, log: e.log.With("server", spec.Name), stop: stop}
	s.status = Status{Name: spec.Name, slot: s, busySince: time.Now()}
	e.supervisors.Go(func() { s.supervise(ctx) })
	return s
}

func (s *slot) retire() {
	s.calls.Lock() // never released: no call starts here again
	s.stop()
}

func (s *slot) supervise(ctx context.Context) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		started := time.Now()
		server, err := s.run(ctx)
		s.settle(func(status *Status) { status.server, status.Err = nil, err })
		if server != nil {
			_ = server.Close() // it is already lost or unwanted
		}
		if ctx.Err() != nil {
			return
		}
		if time.Since(started) > longestPause {
			pause = firstPause
		}
		s.log.Error("the server is not running", "cause", err, "next_try", pause)
		if !sleep(ctx, pause) {
			return
		}
	}
}

// run starts the server and follows its tools until it is lost or unwanted.
func (s *slot) run(ctx context.Context) (Server, error) {
	ctx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	changed := make(chan struct{}, 1)
	slow := time.AfterFunc(patience, func() { s.log.Warn("the server has not answered the handshake yet, so its tools are missing") })
	starting, started := limited(ctx)
	server, err := s.spec.Open(starting, Events{Lost: lose, ToolsChanged: func() {
		s.markBusy(ctx) // before the next answer is read, so that no later call meets the old list
		select {
		case changed <- struct{}{}:
		default:
		}
	}})
	started()
	slow.Stop()
	if err != nil {
		return nil, err
	}
	for {
		if err := s.list(ctx, server); err != nil {
			return server, err
		}
		sleep(ctx, listingPause)
		select {
		case <-changed:
		case <-ctx.Done():
			return server, context.Cause(ctx)
		}
	}
}

func (s *slot) list(ctx context.Context, server Server) error {
	ctx, done := limited(ctx)
	defer done()
	definitions, err := server.Tools(ctx)
	if err != nil {
		return fmt.Errorf("listing its tools: %w", err)
	}
	targets := s.targets(definitions)
	s.settle(func(status *Status) {
		status.server, status.targets, status.Err = server, targets, nil
		if adviser, ok := server.(interface{ Instructions() string }); ok {
			status.Instructions = adviser.Instructions()
		}
	})
	return nil
}

func (s *slot) targets(definitions []jsontree.Value) (targets []*call.Target) {
	seen := map[string]bool{}
	for _, definition := range definitions {
		name := definition.Get("name").AsString()
		if name == "" || seen[name] {
			s.log.Warn("left out a tool whose name is missing or repeated", "tool", name)
			continue
		}
		seen[name] = true
		targets = append(targets, call.NewTool(s.spec.Name, s.spec.Identity, name, definition))
	}
	return targets
}

func (s *slot) markBusy(ctx context.Context) {
	s.executor.mu.Lock()
	defer s.executor.mu.Unlock()
	if s.status.busySince.IsZero() && ctx.Err() == nil {
		s.status.busySince = time.Now()
		s.executor.publish()
	}
}

// settle ends a start or a listing, and wakes those who wait for it.
func (s *slot) settle(change func(*Status)) {
	s.executor.mu.Lock()
	defer s.executor.mu.Unlock()
	change(&s.status)
	s.status.busySince = time.Time{}
	s.status.attempts++
	s.executor.publish()
}

func limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("no answer came within %v", startLimit))
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
