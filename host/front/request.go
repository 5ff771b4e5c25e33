package front

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// budgetBytes bounds the requests in flight. Each counts its size and requestOverhead.
	budgetBytes     = 4*jsontree.MaxBytes + 4*requestOverhead
	requestOverhead = 32 << 10
	// budgetWait is how long reading stops for room, so that a burst is slowed and only a jam is refused.
	budgetWait = 2 * time.Second
	// workerRest is how often a worker looks whether it is still needed.
	workerRest = 5 * time.Second
)

var errCancelled = errors.New("the client cancelled the call")

// A request is one that is being answered. It is also the listener of its call.
type request struct {
	session    *Session
	id, params jsontree.Value
	method     string
	size       int

	ctx           context.Context
	cancel        context.CancelCauseFunc
	key           string
	progressToken jsontree.Value
}

// idKey is the same for one id however it is escaped, and differs between 1 and "1".
func idKey(id jsontree.Value) string { return string(rune(id.Kind())) + string(id.Text()) }

func (r *request) weight() int64 { return int64(r.size + requestOverhead) }

// start runs a request beside the others.
func (s *Session) start(ctx context.Context, r *request) {
	if !s.reserve(ctx, r.weight()) {
		s.reply(r.id.Raw(), call.ErrorAnswer(call.InternalError,
			fmt.Sprintf("tollgate has %d MiB of requests in flight, and nothing ran: send this one again when others have ended", budgetBytes>>20)))
		return
	}
	r.key = idKey(r.id)
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	if !s.track(r) {
		r.cancel(nil)
		s.budget.Release(r.weight())
		s.reply(r.id.Raw(), s.malformed(ctx, call.InvalidRequest, "", errors.New("a request with this id is still running")))
		return
	}
	if r.method == "initialize" { // here, so that a call sent right behind it has the client's name
		s.meet(r.params)
	}
	select {
	case s.idle <- r:
	default:
		go s.work(ctx, r)
	}
}

func (s *Session) reserve(ctx context.Context, weight int64) bool {
	if s.budget.TryAcquire(weight) {
		return true
	}
	ctx, done := context.WithTimeout(ctx, budgetWait)
	defer done()
	return s.budget.Acquire(ctx, weight) == nil
}

func (s *Session) track(r *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[r.key] != nil {
		return false
	}
	s.running[r.key] = r
	return true
}

// work answers requests until it has had none for a while. A new goroutine for each would have to
// grow its stack to the depth of the store and the engine, which costs as much as the decision.
func (s *Session) work(ctx context.Context, r *request) {
	rest := time.NewTicker(workerRest)
	defer rest.Stop()
	for busy := true; ; {
		if r != nil {
			s.finish(r, s.answer(r))
		}
		select {
		case r = <-s.idle:
			busy = true
		case <-rest.C:
			if !busy || ctx.Err() != nil {
				return
			}
			r, busy = nil, false
		}
	}
}

func (s *Session) finish(r *request, answer call.Answer) {
	s.mu.Lock()
	delete(s.running, r.key) // first, since the client may use the id again once it has the answer
	s.mu.Unlock()
	if !errors.Is(context.Cause(r.ctx), errCancelled) {
		s.reply(r.id.Raw(), answer)
	}
	r.cancel(nil)
	s.budget.Release(r.weight())
}

func (s *Session) cancel(id jsontree.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.running[idKey(id)]; r != nil {
		r.cancel(errCancelled)
	}
}

// Wait returns when every request has been answered, or after limit, or when ctx ends.
func (s *Session) Wait(ctx context.Context, limit time.Duration) {
	ctx, done := context.WithTimeout(ctx, limit)
	defer done()
	if s.budget.Acquire(ctx, budgetBytes) == nil {
		s.budget.Release(budgetBytes)
	}
}

// Progress passes a notification on under the client's own token.
func (r *request) Progress(params jsontree.Value) {
	if token := params.Get("progressToken"); token.Exists() && r.progressToken.Exists() {
		own := jsontree.Edit{Old: token, New: r.progressToken.Raw()}
		_ = r.session.out.Notify("notifications/progress", params.AppendEdited(nil, own)) // as for a reply
	}
}

// Pace blocks while the client is behind on reading.
func (r *request) Pace() { r.session.out.Pace() }
