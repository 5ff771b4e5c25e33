package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

const (
	// startLimit bounds a server's handshake, and each listing. A first `npx` needs much of it.
	startLimit = 30 * time.Second
	// A server that fails is started again after a pause that doubles between these.
	firstPause, longestPause = 100 * time.Millisecond, time.Minute
	// restartWait is the longest pause that a call sits out.
	restartWait = 2 * time.Second
)

// A slot is the place of one session with a server. The session starts when it is first needed,
// starts again when it fails, and ends when it is idle.
type slot struct {
	executor *Executor
	owner    *View // nil if the server is shared
	log      *slog.Logger
	spec     atomic.Pointer[Spec]
	about    atomic.Pointer[About]
	lists    [len(rpc.Families)]list

	mu      sync.Mutex
	life    *life
	retired bool
	used    time.Time
	pause   time.Duration
}

// A life is one session, from the pause before its start until its last call has ended.
type life struct {
	after   error // the failure of the life before, if it failed
	startAt time.Time
	ready   chan struct{}
	link    link // these two are set before ready is closed
	err     error

	ctx     context.Context // ends when the life takes no more users
	cancel  context.CancelFunc
	users   int // guarded by the slot's lock
	drained chan struct{}
}

var errRetired = errors.New("the server is no longer configured")

// acquire returns a running life, which the caller must release.
// Only a patient caller waits for a server that is being started again after a failure.
func (s *slot) acquire(ctx context.Context, patient bool) (*life, error) {
	s.mu.Lock()
	if s.retired {
		s.mu.Unlock()
		return nil, errRetired
	}
	if s.life == nil {
		if err := s.beginIfRoom(); err != nil {
			s.mu.Unlock()
			return nil, err
		}
	}
	l := s.life
	l.users++
	s.mu.Unlock()
	err := l.await(ctx, patient)
	if err != nil {
		s.release(l)
	}
	return l, err
}

func (l *life) await(ctx context.Context, patient bool) error {
	if !l.isReady() && l.after != nil && (!patient || time.Until(l.startAt) > restartWait) {
		return l.after
	}
	select {
	case <-l.ready:
		return l.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *life) isReady() bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

func (s *slot) release(l *life) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used = time.Now()
	if l.users--; l.users == 0 && s.life != l {
		close(l.drained)
	}
}

// running returns the link if there is one now, and starts nothing.
func (s *slot) running() link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life == nil || !s.life.isReady() {
		return nil
	}
	return s.life.link
}

// startingSince returns when the first start began, if it is still going on, and else the present.
func (s *slot) startingSince() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.life; l != nil && l.after == nil && !l.isReady() {
		return l.startAt
	}
	return time.Now()
}

// begin starts a life. The caller holds s.mu.
func (s *slot) begin(after error) {
	l := &life{after: after, startAt: time.Now(), ready: make(chan struct{}), drained: make(chan struct{})}
	if after != nil {
		l.startAt = l.startAt.Add(s.pause)
	}
	l.ctx, l.cancel = context.WithCancel(s.executor.ctx)
	s.life = l
	s.executor.processes.count.Add(s.weight())
	s.executor.lives.Go(func() {
		defer s.executor.processes.count.Add(-s.weight())
		s.live(l)
	})
}

// end takes the present life out of service, and starts the next if it failed. The caller holds s.mu.
func (s *slot) end(failure error) {
	l := s.life
	s.life = nil
	if l.cancel(); l.users == 0 {
		close(l.drained)
	}
	if failure == nil || s.retired || s.executor.ctx.Err() != nil || errors.Is(failure, config.ErrNotEmbedded) {
		return
	}
	if time.Since(l.startAt) > longestPause {
		s.pause = 0
	}
	s.pause = min(max(2*s.pause, firstPause), longestPause)
	s.executor.failuresOf(s.spec.Load().Name).Add(1)
	s.log.Error("the server is not running", causeOf(failure), "next_try", s.pause.String())
	if l.users > 0 || !s.idle() {
		s.begin(failure)
	}
}

func (s *slot) lose(l *life, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life == l {
		s.end(failure)
	}
}

func (s *slot) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired = true; s.life != nil {
		s.end(nil)
	}
}

// idle reports whether the slot has gone unused for long enough. The one client on stdio keeps its servers,
// as it would without the gateway. The caller holds s.mu.
func (s *slot) idle() bool {
	return s.owner != nil && s.owner.key.principal != call.LocalPrincipal && time.Since(s.used) >= s.spec.Load().Idle
}

func (s *slot) live(l *life) {
	l.link, l.err = s.start(l)
	if l.err != nil {
		s.lose(l, l.err)
		close(l.ready)
		return
	}
	defer l.link.close()
	s.about.Store(new(l.link.about()))
	s.invalidate(func() { close(l.ready) })
	for sleep(l.ctx, s.spec.Load().Idle/4) {
		s.mu.Lock()
		if s.life == l && l.users == 0 && s.idle() {
			s.end(nil)
		}
		s.mu.Unlock()
	}
	select {
	case <-l.drained:
	case <-s.executor.ctx.Done():
	}
}

func (s *slot) start(l *life) (link, error) {
	if !sleep(l.ctx, time.Until(l.startAt)) {
		return nil, errRetired
	}
	spec := s.spec.Load()
	if spec.Builtin != nil {
		server, err := spec.Builtin()
		return builtin{server, s}, err
	}
	ctx, done := limited(l.ctx)
	defer done()
	defer time.AfterFunc(patience-time.Second, func() { s.log.Warn("the server has not answered the handshake yet, so its tools are missing") }).Stop()
	return s.connect(ctx, func(cause error) { s.lose(l, cause) })
}

func limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("no answer came within %v: try its `command` or `url` by hand, and see that it speaks MCP there", startLimit))
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
