// Package front speaks MCP to the client. It decides nothing and forwards nothing:
// every call goes to the gate, and a message that it cannot read in one way only is refused.
package front

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Session serves one client over a stream of lines.
type Session struct {
	gate *gate.Gate
	out  *rpc.Writer
	// principal gives the caller as the config has it now, and identity joins that with the client's name.
	principal func() *call.Caller
	identity  atomic.Pointer[identity]
	// listed is the digest of the tool list that the client last got or was told to drop.
	listed atomic.Pointer[call.Digest]

	present context.Context // until the input ends

	budget *semaphore.Weighted
	idle   chan *request // workers wait here

	mu      sync.Mutex
	running map[string]*request // by idKey
}

// NewSession returns a session that answers on out, for a principal who is yet to name its client.
func NewSession(g *gate.Gate, principal func() *call.Caller, out io.Writer) *Session {
	s := &Session{
		gate: g, principal: principal, out: rpc.NewWriter(out),
		budget: semaphore.NewWeighted(budgetBytes), idle: make(chan *request), running: map[string]*request{},
	}
	s.identify("")
	return s
}

type identity struct{ principal, caller *call.Caller }

func (s *Session) identify(client string) {
	p := s.principal()
	s.identity.Store(&identity{p, call.NewCaller(p.Principal, p.Scopes, p.Groups, client)})
}

func (s *Session) caller() *call.Caller {
	if known := s.identity.Load(); known.principal != s.principal() {
		s.identify(known.caller.Client)
	}
	return s.identity.Load().caller
}

// Read handles messages until in ends. The requests that it starts go on until they are answered or ctx ends.
func (s *Session) Read(ctx context.Context, in io.Reader) error {
	present, leave := context.WithCancel(ctx)
	defer leave()
	s.present = present
	go s.announceChanges(present)
	for lines := rpc.NewReader(in); ctx.Err() == nil; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the client: %w", err)
		}
		s.receive(ctx, line)
	}
	return nil
}

func (s *Session) receive(ctx context.Context, line rpc.Line) {
	message, err := line.Parse()
	if err != nil {
		envelope, code := line.Envelope(), call.InvalidRequest
		if !envelope.Exists() {
			code = call.ParseError
		}
		s.reply(rpc.ID(envelope), s.malformed(ctx, code, "", err))
		return
	}
	if message.Kind() != jsontree.Object {
		s.reply(nil, s.malformed(ctx, call.InvalidRequest, "", errors.New("it is not a JSON object: send one message a line, and no batch")))
		return
	}
	var id, method, params jsontree.Value
	err = errors.Join(member(message, "id", &id), member(message, "method", &method), member(message, "params", &params))
	switch name := method.AsString(); {
	case err != nil:
		s.reply(rpc.ID(message), s.malformed(ctx, call.InvalidRequest, "", err))
	case !method.Exists() && (message.Get("result").Exists() || message.Get("error").Exists()):
		// An answer, though the gateway asks the client nothing.
	case name != "" && !id.Exists():
		s.notified(ctx, name, params)
	case name == "" || rpc.ID(message) == nil:
		s.reply(rpc.ID(message), s.malformed(ctx, call.InvalidRequest, "", errors.New("a request needs a method, and an id that is a string or a number")))
	default:
		s.start(ctx, &request{session: s, id: id, method: name, params: params, size: len(line.Text)})
	}
}

// member looks up a part of the envelope, which no key may differ from by case alone.
func member(object jsontree.Value, name string, into *jsontree.Value) (err error) {
	*into, _, err = object.Lookup([]byte(name))
	return err
}

func (s *Session) notified(ctx context.Context, method string, params jsontree.Value) {
	switch method {
	case "notifications/cancelled":
		s.cancel(params.Get("requestId"))
	case "tools/call": // with no id, so it can be neither run nor answered
		s.gate.RecordMalformed(ctx, s.caller(), params.Get("name").AsString())
	}
}

// malformed records the refusal of something that may have been a call, and returns the error for it.
func (s *Session) malformed(ctx context.Context, code int, tool string, cause error) call.Answer {
	s.gate.RecordMalformed(ctx, s.caller(), tool)
	return call.ErrorAnswer(code, "tollgate refused this message, and nothing ran: "+cause.Error())
}

func (s *Session) reply(id []byte, answer call.Answer) {
	_ = s.out.Reply(id, answer) // a client that has gone ends the session by closing its input
}
