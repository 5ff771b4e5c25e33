// Package front speaks MCP to clients, on a stream or over HTTP and in every revision. It decides nothing and
// forwards nothing: every call goes to the gate, and a message that it cannot read in one way only is refused.
package front

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Principal returns a caller with the scopes and groups that it has now, and no client's name.
// It returns the same pointer for as long as they are the same.
type Principal func() *call.Caller

// A session is all that the gateway remembers of one client: on a stream, in a legacy session over HTTP,
// or for one modern request over HTTP.
type session struct {
	gate    *gate.Gate
	ctx     context.Context // ends with the session
	outlet  outlet          // for messages that belong to no request
	legacy  atomic.Pointer[client]
	modern  atomic.Pointer[client] // of the last modern request, which the next will most likely repeat
	changes announcer
	local   bool // it is on a stream

	mu            sync.Mutex
	running       map[string]*request // by idKey
	asks          map[string]chan call.Answer
	lastAsk       uint64
	subscriptions map[string]context.CancelFunc
}

func newSession(ctx context.Context, g *gate.Gate) *session {
	return &session{
		gate: g, ctx: ctx, running: map[string]*request{}, asks: map[string]chan call.Answer{}, subscriptions: map[string]context.CancelFunc{},
	}
}

// An arrival is where a message came from.
type arrival struct {
	principal Principal
	out       rpc.Sender
	// present ends when no answer can reach the client any more.
	present context.Context
}

// receive reads one message. It returns the request to start, if that is what it was, or else any refusal to send.
func (s *session) receive(line rpc.Line, from arrival) (*request, *refusal) {
	refuse := func(id []byte, code int, cause error) (*request, *refusal) {
		return nil, &refusal{id, s.malformed(from.principal(), code, "", cause)}
	}
	message, err := line.Parse()
	if err != nil {
		if envelope := line.Envelope(); envelope.Exists() {
			return refuse(rpc.ID(envelope), call.InvalidRequest, err)
		}
		return refuse(nil, call.ParseError, err)
	}
	if message.Kind() != jsontree.Object {
		return refuse(nil, call.InvalidRequest, errors.New("it is not a JSON object: send one message at a time, and no batch"))
	}
	r := &request{session: s, arrival: from, size: len(line.Text)}
	var method jsontree.Value
	err = errors.Join(member(message, "id", &r.id), member(message, "method", &method), member(message, "params", &r.params))
	answer, answered := rpc.AnswerIn(message)
	switch r.method = method.AsString(); {
	case err != nil:
		return refuse(rpc.ID(message), call.InvalidRequest, err)
	case !method.Exists() && answered:
		s.answered(r.id, answer)
	case r.method != "" && !r.id.Exists():
		s.notified(r)
	case r.method == "" || rpc.ID(message) == nil:
		return refuse(rpc.ID(message), call.InvalidRequest, errors.New("a request needs a method, and an id that is a string or a number"))
	default:
		return r, nil
	}
	return nil, nil
}

type refusal struct {
	id     []byte
	answer call.Answer
}

// member looks up a part of the envelope, which no key may differ from by case alone.
func member(object jsontree.Value, name string, into *jsontree.Value) (err error) {
	*into, _, err = object.Lookup([]byte(name))
	return err
}

// objectMember is member for an optional object. Some SDKs write null for one that is left out.
func objectMember(object jsontree.Value, name string, into *jsontree.Value) error {
	err := member(object, name, into)
	if into.Kind() == jsontree.Null {
		*into = jsontree.Value{}
	}
	if into.Exists() && into.Kind() != jsontree.Object {
		return fmt.Errorf("%q must be an object", name)
	}
	return err
}

func (s *session) notified(n *request) {
	switch n.method {
	case "notifications/initialized":
		s.outlet.greeted()
	case "notifications/cancelled":
		s.cancel(n.params.Get("requestId"))
	case "notifications/roots/list_changed":
		if c := s.legacy.Load(); c != nil {
			c.view.RootsChanged()
		}
	default:
		if f := rpc.Governed(n.method); f != nil { // with no id, so it can be neither run nor answered
			s.gate.RecordMalformed(s.ctx, n.principal(), n.params.Get(f.Key).AsString())
		}
	}
}

// malformed records the refusal of something that may have been a call, and returns the error for it.
func (s *session) malformed(caller *call.Caller, code int, name string, cause error) call.Answer {
	s.gate.RecordMalformed(s.ctx, caller, name)
	return call.ErrorAnswer(code, "tollgate refused this message, and nothing ran: "+cause.Error())
}
