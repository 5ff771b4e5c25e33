package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

// A transport carries a session's messages, and hands what comes back to session.receive.
type transport interface {
	// send starts an exchange, or with a nil one sends a message that has no answer. An error means that it was not sent.
	send(m rpc.Message, method string, x *exchange) error
	// established is called once a legacy handshake has succeeded.
	established()
	// close returns what the transport knows of why the server ended, as a clause for an error.
	close() string
}

// A session matches a server's messages to the requests that the gateway sent it.
// A request's id is also its progress token, so no two clients' ids or tokens can meet.
type session struct {
	slot      *slot
	transport transport
	ctx       context.Context // ends with the session
	end       context.CancelCauseFunc
	revision  atomic.Value  // string: the one in use, or being tried
	heard     atomic.Uint64 // how many lines the server has sent
	replying  chan struct{} // bounds the replies that wait for a server which does not read

	mu          sync.Mutex
	lastID      uint64
	waiting     map[uint64]*exchange
	parked      map[string]*exchange
	asks        map[string]context.CancelFunc // the server's requests that a client is answering, by id
	subscribers map[string][]*call.Listener   // by URI, in a legacy session
}

// An exchange is one request to the server.
type exchange struct {
	number uint64
	id     []byte
	method string
	call   *call.Call    // if it is one
	trace  call.Trace    // the gateway's place in one, if it traces
	limit  time.Duration // on silence; zero for none
	timer  *time.Timer
	done   chan reply
	abort  func() // set by a transport that has more to stop

	listener call.Listener // nil for the gateway's own requests; guarded by the session's lock
	asking   atomic.Int32  // the server's requests that a legacy client has yet to answer
	inputs
}

type reply struct {
	answer call.Answer
	err    error
}

func newSession(s *slot) *session {
	session := &session{
		slot: s, replying: make(chan struct{}, maxAsks), waiting: map[uint64]*exchange{}, parked: map[string]*exchange{},
		asks: map[string]context.CancelFunc{}, subscribers: map[string][]*call.Listener{},
	}
	session.ctx, session.end = context.WithCancelCause(context.Background())
	session.revision.Store("")
	return session
}

func (s *session) modern() bool { return s.revision.Load() == call.ModernRevision }

// request sends x, whose params may hold its id, and waits for the answer.
func (s *session) request(ctx context.Context, x *exchange, params func(id []byte) [][]byte) (call.Answer, error) {
	err := s.open(ctx, x)
	if err == nil {
		if err = s.transport.send(rpc.Request(x.id, x.method, params(x.id)...), x.method, x); err != nil {
			s.take(x)
		}
	}
	if err != nil {
		return call.Answer{}, NotSentError{err}
	}
	return s.await(ctx, x)
}

func (s *session) open(ctx context.Context, x *exchange) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(context.Cause(s.ctx), context.Cause(ctx)); err != nil {
		return err
	}
	s.lastID++
	x.number, x.id, x.done = s.lastID, strconv.AppendUint(nil, s.lastID, 10), make(chan reply, 1)
	if x.limit > 0 {
		x.timer = time.NewTimer(x.limit)
	}
	s.waiting[x.number] = x
	return nil
}

func (s *session) await(ctx context.Context, x *exchange) (call.Answer, error) {
	var silence <-chan time.Time
	if x.timer != nil {
		defer x.timer.Stop()
		silence = x.timer.C
	}
	for {
		select {
		case r := <-x.done:
			if len(x.pending) > 0 {
				s.handOver(x)
			}
			return r.answer, r.err
		case <-x.asked:
			if answer, ok := s.park(x); ok {
				return answer, nil
			}
		case <-silence:
			if x.extend(); x.asking.Load() == 0 {
				return s.abandon(x, fmt.Errorf("%w for its `timeout` of %v, which the user can raise in its table", errSilent, x.limit))
			}
		case <-ctx.Done():
			return s.abandon(x, context.Cause(ctx))
		}
	}
}

// extend starts the time limit anew.
func (x *exchange) extend() {
	if x.timer != nil {
		x.timer.Reset(x.limit)
	}
}

// abandon cancels an exchange, unless its answer has won the race.
func (s *session) abandon(x *exchange, cause error) (call.Answer, error) {
	taken := s.take(x)
	if s.answerInputs(x, jsontree.Value{}, true); !taken {
		r := <-x.done
		return r.answer, r.err
	}
	// A handshake may not be cancelled, and in the modern revision over HTTP, to close the stream is to cancel.
	if x.method != "initialize" && x.method != "server/discover" && (x.abort == nil || !s.modern()) {
		_ = s.notify("notifications/cancelled", []byte(`{"requestId":`), x.id, []byte(`}`)) // a server that has gone needs none
	}
	if x.abort != nil {
		x.abort()
	}
	return call.Answer{}, cause
}

func (s *session) notify(method string, params ...[]byte) error {
	return s.transport.send(rpc.Notification(method, params...), method, nil)
}

// find returns the exchange that is waiting under an id or a token, and its listener.
func (s *session) find(id jsontree.Value) (*exchange, call.Listener) {
	number, _ := strconv.ParseUint(string(id.Text()), 10, 64) // no request has the number 0
	s.mu.Lock()
	defer s.mu.Unlock()
	if x := s.waiting[number]; x != nil {
		return x, x.listener
	}
	return nil, nil
}

func (s *session) isWaiting(x *exchange) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting[x.number] == x
}

// take removes an exchange, and reports whether it was there. Only the one who took it may end it.
func (s *session) take(x *exchange) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	there := s.waiting[x.number] == x
	delete(s.waiting, x.number)
	return there
}

func (s *session) finish(x *exchange, r reply) {
	if s.take(x) {
		x.done <- r
	}
}

// lose fails every request, now and later.
func (s *session) lose(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(cause)
	for _, x := range s.waiting {
		x.done <- reply{err: cause}
	}
	clear(s.waiting)
}

// receive handles one message from the server, which came on the stream of origin if that is not nil.
// Messages are handled in order, so progress never trails its result.
func (s *session) receive(line rpc.Line, origin *exchange) {
	s.heard.Add(1)
	message, err := line.Outline()
	if err != nil {
		message = line.Envelope()
	}
	answer, answered := rpc.AnswerIn(message)
	switch method, id := message.Get("method").AsString(), rpc.ID(message); {
	case string(message.Get("jsonrpc").Text()) != "2.0" || method == "" && !answered:
		s.slot.log.Warn("skipped output that is not a protocol message", terminal.Output(fmt.Sprintf("%.200s", line.Text)))
	case method != "" && id != nil && err != nil:
		s.reply(id, call.ErrorAnswer(call.InvalidRequest, "tollgate could not read this request: "+err.Error()))
	case method != "" && id != nil:
		s.asked(id, method, message.Get("params"), origin)
	case method != "":
		if err == nil {
			s.notified(method, message.Get("params"), origin)
		}
	default:
		x, listener := s.find(message.Get("id"))
		if x == nil || origin != nil && x != origin {
			return // cancelled, or not this stream's to answer
		}
		if err != nil {
			s.finish(x, reply{err: fmt.Errorf("the server's answer could not be read: %w", err)})
			return
		}
		if listener != nil {
			listener.Pace()
		}
		s.finish(x, reply{answer: answer})
	}
}

var errClosed = errors.New("the gateway closed the session")
