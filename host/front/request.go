package front

import (
	"context"
	"errors"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var errCancelled = errors.New("the client cancelled the call")

// A request is one that is being answered. It is also the listener of its call.
type request struct {
	session *session
	arrival
	id, params jsontree.Value
	method     string
	size       int
	// check holds a call to the headers that it came with.
	check func(definition jsontree.Value) *call.Answer

	client        *client
	ctx           context.Context
	cancel        context.CancelCauseFunc
	key           string
	progressToken jsontree.Value
}

// idKey is the same for one id however it is escaped, and differs between 1 and "1".
func idKey(id jsontree.Value) string { return string(rune(id.Kind())) + string(id.Text()) }

// begin readies a request to run until ctx ends or the client cancels it, or returns its refusal.
func (r *request) begin(ctx context.Context) *call.Answer {
	if refusal := r.identify(); refusal != nil {
		return refusal
	}
	s := r.session
	r.key = idKey(r.id)
	s.mu.Lock()
	taken := s.running[r.key] != nil
	if !taken {
		r.ctx, r.cancel = context.WithCancelCause(ctx)
		s.running[r.key] = r
	}
	s.mu.Unlock()
	if taken {
		return new(s.malformed(r.principal(), call.InvalidRequest, "", errors.New("a request with this id is still running: give each request an id of its own")))
	}
	return nil
}

// run returns the answer, and whether the client still wants one.
func (r *request) run() (answer call.Answer, wanted bool) {
	answer = r.session.gate.Contain(r.answer)
	r.session.mu.Lock()
	delete(r.session.running, r.key) // before the reply, since the client may use the id again once it has that
	r.session.mu.Unlock()
	wanted = !errors.Is(context.Cause(r.ctx), errCancelled)
	r.cancel(nil)
	return answer, wanted
}

func (s *session) cancel(id jsontree.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.running[idKey(id)]; r != nil {
		r.cancel(errCancelled)
	}
}

// caller returns a function that outlives the request without keeping its message.
func (r *request) caller() func() *call.Caller {
	c, principal := r.client, r.principal
	return func() *call.Caller { return c.as(principal()) }
}

// naming returns a request to the gate for one target.
func (r *request) naming(f *rpc.Family, name string) *gate.Request {
	return &gate.Request{Client: gate.Client{View: r.client.view, Caller: r.caller(), Listener: r, Present: r.present, Local: r.session.local}, Family: f, Name: name}
}

// Peer returns what the client has said of itself.
func (r *request) Peer() *call.Peer { return r.client.peer }

// Notify passes a notification on: progress under the client's own token, and a log message if it wants that level.
func (r *request) Notify(method string, params jsontree.Value) {
	text := params.Raw()
	if token := params.Get("progressToken"); method == "notifications/progress" {
		if !token.Exists() || !r.progressToken.Exists() {
			return
		}
		text = params.AppendEdited(nil, jsontree.Edit{Old: token, New: r.progressToken.Raw()})
	} else if !wants(r.Peer(), method, params) {
		return
	}
	_ = r.out.Send(rpc.Notification(method, text)) // a client that has gone needs none
}

// Ask sends a server's request along with this one's answer, or failing that by the session's own way.
func (r *request) Ask(ctx context.Context, method string, params jsontree.Value) call.Answer {
	return r.session.ask(ctx, method, params, r.out)
}

// Pace blocks while the client is behind on reading.
func (r *request) Pace() { r.out.Pace() }
