package front

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// budgetBytes bounds the requests in flight. On a stream each counts its size and requestOverhead.
	budgetBytes     = 4*jsontree.MaxBytes + 4*requestOverhead
	requestOverhead = 32 << 10
	// budgetWait is how long reading stops for room, so that a burst is slowed and only a jam is refused.
	budgetWait = 2 * time.Second
	// workerRest is how often a worker looks whether it is still needed.
	workerRest = 5 * time.Second
)

var overloaded = call.ErrorAnswer(call.InternalError,
	fmt.Sprintf("tollgate has %d MiB of requests in flight, and nothing ran: send this one again when others have ended", budgetBytes>>20))

// A Stream serves one client over lines of text, as on stdio.
type Stream struct {
	session   *session
	principal Principal
	out       *rpc.Writer
	budget    *semaphore.Weighted
	idle      chan *request // workers wait here
}

// NewStream returns a stream that answers on out. Its requests go on until they are answered or ctx ends.
func NewStream(ctx context.Context, g *gate.Gate, principal Principal, out io.Writer) *Stream {
	s := &Stream{
		session: newSession(ctx, g), principal: principal, out: rpc.NewWriter(out),
		budget: semaphore.NewWeighted(budgetBytes), idle: make(chan *request),
	}
	s.session.local = true
	s.session.outlet.attach(s.out)
	return s
}

// Read handles messages until in ends.
func (s *Stream) Read(in io.Reader) error {
	present, leave := context.WithCancel(s.session.ctx)
	defer leave()
	for lines := rpc.NewReader(in); present.Err() == nil; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the client: %w", err)
		}
		if r, refused := s.session.receive(line, arrival{s.principal, s.out, present}); refused != nil {
			s.reply(refused.id, refused.answer)
		} else if r != nil {
			s.start(r)
		}
	}
	return nil
}

func (s *Stream) reply(id []byte, answer call.Answer) {
	_ = s.out.Send(rpc.Reply(id, answer)) // a client that has gone ends the session by closing its input
}

func weight(r *request) int64 { return int64(r.size + requestOverhead) }

// start runs a request beside the others.
func (s *Stream) start(r *request) {
	if !reserve(s.session.ctx, s.budget, weight(r)) {
		s.reply(r.id.Raw(), overloaded)
		return
	}
	if refusal := r.begin(s.session.ctx); refusal != nil {
		s.reply(r.id.Raw(), *refusal)
		s.budget.Release(weight(r))
		return
	}
	select {
	case s.idle <- r:
	default:
		go s.work(r)
	}
}

func reserve(ctx context.Context, budget *semaphore.Weighted, weight int64) bool {
	if budget.TryAcquire(weight) {
		return true
	}
	ctx, done := context.WithTimeout(ctx, budgetWait)
	defer done()
	return budget.Acquire(ctx, weight) == nil
}

// work answers requests until it has had none for a while. A new goroutine for each would have to
// grow its stack to the depth of the store and the engine, which costs as much as the decision.
func (s *Stream) work(r *request) {
	rest := time.NewTicker(workerRest)
	defer rest.Stop()
	for busy := true; ; {
		if r != nil {
			if answer, wanted := r.run(); wanted {
				s.reply(r.id.Raw(), answer)
			}
			s.budget.Release(weight(r))
		}
		select {
		case r = <-s.idle:
			busy = true
		case <-rest.C:
			if !busy || s.session.ctx.Err() != nil {
				return
			}
			r, busy = nil, false
		}
	}
}

// Wait returns when every request has been answered, or after limit, or when ctx ends.
func (s *Stream) Wait(ctx context.Context, limit time.Duration) {
	ctx, done := context.WithTimeout(ctx, limit)
	defer done()
	if s.budget.Acquire(ctx, budgetBytes) == nil {
		s.budget.Release(budgetBytes)
	}
}
