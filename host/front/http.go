package front

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// An Endpoint serves Streamable HTTP to callers that have been authenticated.
type Endpoint struct {
	gate     *gate.Gate
	budget   *semaphore.Weighted
	unread   unread
	sessions sessions

	open  context.Context // until Drain
	drain context.CancelFunc
}

// NewEndpoint returns an endpoint whose sessions and requests last until ctx ends at the latest.
func NewEndpoint(ctx context.Context, g *gate.Gate) *Endpoint {
	e := &Endpoint{gate: g, budget: semaphore.NewWeighted(budgetBytes), sessions: sessions{ctx: ctx, gate: g, byID: map[string]*httpSession{}}}
	e.open, e.drain = context.WithCancel(ctx)
	return e
}

// Drain ends every stream that only waits, and answers "pending" to held calls, so that a shutdown waits for running calls alone.
func (e *Endpoint) Drain() { e.drain() }

// Serve answers one HTTP request by a principal. When valid ends, as its credential does, the request is drained.
func (e *Endpoint) Serve(valid context.Context, w http.ResponseWriter, req *http.Request, principal Principal) {
	present, leave := context.WithCancel(valid) // as a child it ends in the same step, so no approval can slip in between
	defer leave()
	defer context.AfterFunc(req.Context(), leave)()
	defer context.AfterFunc(e.open, leave)()
	x := &exchange{Endpoint: e, req: req, out: newResponse(w, req, &e.unread), revision: req.Header.Get(rpc.HeaderRevision)}
	x.arrival = arrival{principal, x.out, present}
	defer x.out.close()

	id := req.Header.Get(rpc.HeaderSession)
	x.modern = x.revision != "" && !slices.Contains(call.Revisions[1:], x.revision)
	if req.Method != http.MethodPost && (id == "" || x.modern || req.Method != http.MethodGet && req.Method != http.MethodDelete) {
		w.Header().Set("Allow", "POST")
		x.refuse(http.StatusMethodNotAllowed, "send MCP messages by POST; GET and DELETE need the Mcp-Session-Id of a legacy session")
		return
	}
	if id != "" && !x.modern {
		if x.session = e.sessions.join(id, principal().Principal); x.session == nil {
			x.refuse(http.StatusNotFound, "there is no such session: send initialize again, with no Mcp-Session-Id")
			return
		}
		defer e.sessions.leave(x.session)
	}
	switch req.Method {
	case http.MethodPost:
		x.post()
	case http.MethodGet:
		x.listen()
	case http.MethodDelete:
		x.session.end()
		w.WriteHeader(http.StatusNoContent)
	}
}

// An exchange is one HTTP request and its response.
type exchange struct {
	*Endpoint
	arrival  arrival
	req      *http.Request
	out      *response
	revision string
	modern   bool
	session  *httpSession // if it names one
}

func accepts(req *http.Request, kind string) bool {
	accept := strings.ToLower(strings.Join(req.Header.Values("Accept"), ","))
	return accept == "" || strings.Contains(accept, kind) || strings.Contains(accept, "*/*")
}

func (x *exchange) refuse(status int, message string) {
	x.out.finish(status, rpc.Reply(nil, call.ErrorAnswer(call.InvalidRequest, message)))
}

// listen holds a legacy session's stream open, for what belongs to no request.
func (x *exchange) listen() {
	if !x.out.events {
		x.refuse(http.StatusNotAcceptable, "accept text/event-stream")
		return
	}
	defer x.session.outlet.attach(x.out)()
	x.out.keepAlive()
	select {
	case <-x.arrival.present.Done():
	case <-x.session.ctx.Done():
	}
}

func (x *exchange) post() {
	kind, parameters, _ := mime.ParseMediaType(x.req.Header.Get("Content-Type"))
	if charset := parameters["charset"]; kind != "application/json" || charset != "" && !strings.EqualFold(charset, "utf-8") || x.req.Header.Get("Content-Encoding") != "" {
		x.refuse(http.StatusUnsupportedMediaType, "send the message as application/json, in UTF-8 and not compressed")
		return
	}
	if !accepts(x.req, "application/json") {
		x.refuse(http.StatusNotAcceptable, "accept application/json and text/event-stream")
		return
	}
	body, release, status := x.ReadBody(x.out.w, x.req)
	defer release()
	switch status {
	case http.StatusOK:
		x.receive(rpc.Line{Text: body})
	case http.StatusRequestEntityTooLarge:
		x.gate.RecordMalformed(x.open, x.arrival.principal(), "")
		x.refuse(status, "tollgate refused this message, and nothing ran: "+jsontree.ErrTooLarge.Error())
	case http.StatusServiceUnavailable:
		x.out.w.Header().Set("Retry-After", "1")
		x.out.finish(status, rpc.Reply(nil, overloaded))
	default:
		x.refuse(status, "the message did not arrive whole, and nothing ran")
	}
}

func (x *exchange) receive(line rpc.Line) {
	// To close the stream cancels a modern request. A legacy one goes on until the client says otherwise.
	var s *session
	if x.session != nil {
		s = x.session.session
	} else {
		s = newSession(x.req.Context(), x.gate)
	}
	r, refused := s.receive(line, x.arrival)
	if refused != nil {
		x.out.finish(http.StatusBadRequest, rpc.Reply(refused.id, refused.answer))
		return
	}
	if r == nil {
		x.out.w.WriteHeader(http.StatusAccepted)
		return
	}
	if status, refusal := x.vet(r); refusal != nil {
		x.out.finish(status, rpc.Reply(r.id.Raw(), *refusal))
		return
	}
	if x.session == nil && !x.modern {
		if x.session = x.sessions.start(x.arrival.principal().Principal); x.session == nil {
			x.refuse(http.StatusTooManyRequests, "there are too many sessions: end some with DELETE")
			return
		}
		defer x.sessions.leave(x.session)
		r.session = x.session.session
	}
	if refusal := r.begin(r.session.ctx); refusal != nil {
		x.out.finish(http.StatusBadRequest, rpc.Reply(r.id.Raw(), *refusal))
		return
	}
	if r.method == "initialize" && x.session != nil {
		x.out.w.Header().Set(rpc.HeaderSession, x.session.id)
	}
	x.out.keepAliveLater()
	if answer, wanted := r.run(); wanted {
		x.out.finish(x.statusOf(answer), rpc.Reply(r.id.Raw(), answer))
	} else {
		x.out.keepAlive() // a stream that ends with nothing in it
	}
}

// vet holds a request to its headers. Only the body counts here, but other proxies may have gone by them.
func (x *exchange) vet(r *request) (int, *call.Answer) {
	named := r.params.Get("_meta", rpc.MetaRevision).AsString()
	switch {
	case named != "" && named != x.revision:
		return http.StatusBadRequest, mismatch(rpc.HeaderRevision)
	case x.modern && x.revision != call.ModernRevision:
		return http.StatusBadRequest, new(unsupportedRevision(x.revision))
	case x.modern && named == "":
		return http.StatusBadRequest, new(call.ErrorAnswer(call.InvalidParams, errNoMeta.Error()))
	case !x.modern && x.session == nil && r.method != "initialize":
		return http.StatusBadRequest, new(call.ErrorAnswer(call.InvalidRequest, "send initialize first, and then its Mcp-Session-Id with each message"))
	case !x.modern:
		return 0, nil
	case !x.mirrors(rpc.HeaderMethod, r.method):
		return http.StatusBadRequest, mismatch(rpc.HeaderMethod)
	}
	if f := rpc.Governed(r.method); f != nil && !x.mirrors(rpc.HeaderName, r.params.Get(f.Key).AsString()) {
		return http.StatusBadRequest, mismatch(rpc.HeaderName)
	}
	r.check = func(definition jsontree.Value) *call.Answer {
		for header, argument := range rpc.MirroredArguments(definition, r.params.Get("arguments")) {
			if argument.Exists() && !x.mirrors(header, rpc.HeaderText(argument)) || !argument.Exists() && x.req.Header.Get(header) != "" {
				return mismatch(header)
			}
		}
		return nil
	}
	return 0, nil
}

func (x *exchange) mirrors(header, want string) bool {
	values := x.req.Header.Values(header)
	if len(values) != 1 {
		return false
	}
	text, ok := rpc.DecodeHeader(values[0])
	return ok && text == want
}

func mismatch(header string) *call.Answer {
	return new(call.ErrorAnswer(call.HeaderMismatch, fmt.Sprintf("Header mismatch: %s is missing, or does not match the body", header)))
}

// statusOf returns the status that the modern revision gives some errors.
func (x *exchange) statusOf(answer call.Answer) int {
	switch code := answer.ErrorCode(); {
	case x.modern && code == call.MethodNotFound:
		return http.StatusNotFound
	case x.modern && (code == call.HeaderMismatch || code == call.MissingCapability || code == call.UnsupportedRevision):
		return http.StatusBadRequest
	}
	return http.StatusOK
}
