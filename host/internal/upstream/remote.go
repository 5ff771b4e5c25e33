package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

const (
	// A status says nearly all that a refusal has to say, so its body gets little room and time.
	maxRefusal, refusalWait = 1 << 20, 2 * time.Second
	// briefly is how long a caller is held up for something that may as well finish behind its back.
	briefly = 250 * time.Millisecond
	// quickestResume keeps a server that ends every stream at once from making the gateway spin.
	quickestResume = 20 * time.Millisecond
)

// errSessionGone is a server's word that it does not know the session, as after its restart.
var errSessionGone = errors.New("the session has ended")

// A remote is a server at a URL, reached by Streamable HTTP. None of its errors holds more of the URL than
// its host, since the rest may hold a secret.
type remote struct {
	*client
	spec      *Spec
	http      *http.Client
	sessionID atomic.Value                 // string
	lockedOut atomic.Pointer[NotSentError] // the last time that the transport had no token that would do
}

func newRemote(spec *Spec, to *client) *remote {
	var principal string
	if to.slot.owner != nil {
		principal = to.slot.owner.key.principal
	}
	r := &remote{client: to, spec: spec, http: &http.Client{Transport: spec.Transport(principal), CheckRedirect: sameOrigin}}
	r.sessionID.Store("")
	return r
}

// sameOrigin follows only a redirect that keeps the request and its credentials where they were meant to go.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0]; len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

func (r *remote) newRequest(ctx context.Context, method string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.spec.URL, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its `url` is not valid: correct it, or the variables in it")
	}
	for name, value := range r.spec.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Accept", "application/json, text/event-stream")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range map[string]any{rpc.HeaderRevision: r.revision.Load(), rpc.HeaderSession: r.sessionID.Load()} {
		if value != "" {
			request.Header.Set(name, value.(string))
		}
	}
	return request, nil
}

func (r *remote) send(m rpc.Message, method string, x *exchange) error {
	ctx, abort := context.WithCancel(r.ctx)
	request, err := r.newRequest(ctx, http.MethodPost, m.AppendTo(nil))
	if err != nil {
		abort()
		return err
	}
	if r.modern() {
		mirrorInHeaders(request.Header, method, x)
	}
	if x == nil {
		return r.tell(request, method, abort)
	}
	traceInHeaders(request.Header, x.trace)
	x.abort = abort
	go func() {
		defer abort()
		r.finish(x, reply{err: r.exchange(request, x)}) // which does nothing if the answer has come
	}()
	return nil
}

// tell posts a message that has no answer.
func (r *remote) tell(request *http.Request, method string, abort func()) error {
	told := make(chan error, 1)
	go func() {
		defer abort()
		defer time.AfterFunc(patience, abort).Stop()
		response, err := r.do(request)
		if err == nil {
			response.Body.Close()
		}
		told <- err
	}()
	var impatient <-chan time.Time
	if method == "notifications/cancelled" { // a server that left the call unanswered may do the same to this
		impatient = time.After(briefly)
	}
	select {
	case err := <-told:
		return err
	case <-impatient:
		return nil
	}
}

func mirrorInHeaders(header http.Header, method string, x *exchange) {
	header.Set(rpc.HeaderMethod, method)
	if x == nil || x.call == nil {
		return
	}
	name := x.call.Name
	if x.call.Kind == call.KindResource {
		name = x.call.Arguments.Get("uri").AsString()
	}
	header.Set(rpc.HeaderName, rpc.EncodeHeader(name))
	for name, argument := range rpc.MirroredArguments(x.call.Definition, x.call.Arguments) {
		if argument.Exists() {
			header.Set(name, rpc.EncodeHeader(rpc.HeaderText(argument)))
		}
	}
}

// do sends a request. Its error is a NotSentError if the server cannot have seen it.
func (r *remote) do(request *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) }, // a further attempt is made only if the last was turned away
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}
	response, err := r.http.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	wrapped, failed := errors.AsType[*url.Error](err)
	if !failed {
		return response, err
	}
	err = wrapped.Err
	if errors.Is(err, ErrNewLogin) {
		r.lost(err)
	} else if refusal, ok := errors.AsType[NotSentError](err); ok {
		r.lockedOut.Store(&refusal)
	} else if strings.Contains(err.Error(), "Location header") { // net/http quotes it, and it may repeat the URL
		err = errors.New("the server answered with a redirect that cannot be read")
	} else if errors.Is(err, io.EOF) {
		err = errors.New("the server closed the connection")
	}
	if !connected.Load() {
		err = NotSentError{err}
	}
	return nil, err
}

func (r *remote) close() (clause string) {
	if refusal := r.lockedOut.Load(); refusal != nil && r.onLoss.Load() == nil { // the handshake failed for it
		if needed, ok := errors.AsType[*LoginError](refusal.Cause); ok {
			r.slot.executor.lives.Go(func() { r.slot.startAfterLogin(needed) })
		} else if r.modern() { // the handshake's own error is only that of the legacy attempt before
			clause = "; and in revision " + call.ModernRevision + ", " + refusal.Error()
		}
	}
	if r.sessionID.Load() != "" {
		ctx, done := context.WithTimeout(context.Background(), grace)
		defer done()
		if request, err := r.newRequest(ctx, http.MethodDelete, nil); err == nil {
			if response, err := r.do(request); err == nil { // else the server ends the session when it is idle
				response.Body.Close()
			}
		}
	}
	return clause
}
