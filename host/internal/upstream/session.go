package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A session matches a server's messages to the requests that the gateway sent it.
// A request's id is also its progress token, so no two clients' ids or tokens can meet.
type session struct {
	out          *rpc.Writer
	log          *slog.Logger
	toolsChanged func()
	replying     chan struct{} // bounds the replies that wait for a server which does not read

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]*exchange
	lost    error
}

type exchange struct {
	number   uint64
	id       []byte
	listener call.Listener
	done     chan reply
}

type reply struct {
	answer call.Answer
	err    error
}

func newSession(out *rpc.Writer, log *slog.Logger, toolsChanged func()) *session {
	return &session{out: out, log: log, toolsChanged: toolsChanged, replying: make(chan struct{}, 64), waiting: map[uint64]*exchange{}}
}

// request sends one request, whose params may hold its id, and waits for the answer.
func (s *session) request(ctx context.Context, method string, listener call.Listener, params func(id []byte) [][]byte) (call.Answer, error) {
	x, err := s.open(ctx, listener)
	if err != nil {
		return call.Answer{}, NotSentError{err}
	}
	if err := s.out.Request(x.id, method, params(x.id)...); err != nil {
		s.take(x.number)
		return call.Answer{}, NotSentError{errors.New("the server has closed its input")}
	}
	select {
	case r := <-x.done:
		return r.answer, r.err
	case <-ctx.Done():
		if s.take(x.number) == nil { // the answer won the race
			r := <-x.done
			return r.answer, r.err
		}
		if method != "initialize" { // which the protocol does not let a client cancel
			_ = s.out.Notify("notifications/cancelled", []byte(`{"requestId":`), x.id, []byte(`}`))
		}
		return call.Answer{}, context.Cause(ctx)
	}
}

func (s *session) open(ctx context.Context, listener call.Listener) (*exchange, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lost != nil {
		return nil, s.lost
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s.lastID++
	x := &exchange{number: s.lastID, id: strconv.AppendUint(nil, s.lastID, 10), listener: listener, done: make(chan reply, 1)}
	s.waiting[x.number] = x
	return x, nil
}

func (s *session) find(id jsontree.Value) *exchange {
	number, _ := strconv.ParseUint(string(id.Text()), 10, 64) // no request has the number 0
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting[number]
}

// take removes an exchange. Only the one who took it may end it.
func (s *session) take(number uint64) *exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.waiting[number]
	delete(s.waiting, number)
	return x
}

// lose fails every request, now and later.
func (s *session) lose(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lost = cause
	for _, x := range s.waiting {
		x.done <- reply{err: cause}
	}
	clear(s.waiting)
}

// receive handles one line from the server. Lines are handled in order, so progress never trails its result.
func (s *session) receive(line rpc.Line) {
	message, err := line.Outline()
	if err != nil {
		message = line.Envelope()
	}
	result, failure, method := message.Get("result"), message.Get("error"), message.Get("method").AsString()
	switch {
	case message.Get("jsonrpc").AsString() != "2.0" || method == "" && !result.Exists() && !failure.Exists():
		s.log.Warn("skipped a line of stdout that is not a protocol message", "line", fmt.Sprintf("%.200s", line.Text))
	case method != "":
		s.serve(method, message)
	case err != nil:
		s.finish(message, reply{err: fmt.Errorf("the server's answer could not be read: %w", err)})
	case failure.Exists() && failure.Kind() != jsontree.Null:
		s.finish(message, reply{answer: call.Answer{JSON: failure.Raw(), Error: true}})
	case result.Exists():
		s.finish(message, reply{answer: call.Answer{JSON: result.Raw(), Failed: result.Get("isError").Kind() == jsontree.True}})
	default:
		s.finish(message, reply{err: errors.New("the server's answer has neither a result nor an error")})
	}
}

func (s *session) finish(message jsontree.Value, r reply) {
	x := s.find(message.Get("id"))
	if x == nil {
		return // cancelled
	}
	if x.listener != nil {
		x.listener.Pace()
	}
	if s.take(x.number) != nil {
		x.done <- r
	}
}

// serve handles a request or notification from the server. The gateway announces no client capabilities,
// so it refuses every request but ping, and promptly.
func (s *session) serve(method string, message jsontree.Value) {
	switch id, params := rpc.ID(message), message.Get("params"); {
	case id != nil && method == "ping":
		s.reply(id, rpc.Empty)
	case id != nil:
		s.reply(id, call.ErrorAnswer(call.MethodNotFound, "tollgate does not relay "+method))
	case method == "notifications/progress":
		if x := s.find(params.Get("progressToken")); x != nil && x.listener != nil {
			x.listener.Progress(params)
		}
	case method == "notifications/tools/list_changed":
		s.toolsChanged()
	}
}

// reply does not hold up the reader: a server may not read again until it has finished writing.
func (s *session) reply(id []byte, answer call.Answer) {
	s.replying <- struct{}{}
	go func() {
		_ = s.out.Reply(id, answer) // a server that has gone needs none
		<-s.replying
	}()
}
