package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// errSessionGone is a server's word that it does not know the session, as after its restart.
var errSessionGone = errors.New("the server has ended the session")

// A remote is a server at a URL, reached by Streamable HTTP. None of its errors holds the URL, which may hold a secret.
type remote struct {
	*client
	spec      *Spec
	http      *http.Client
	sessionID atomic.Value // string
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
		return nil, errors.New("its `url` is not valid")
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
		defer abort()
		defer time.AfterFunc(patience, abort).Stop()
		response, err := r.do(request)
		if err == nil {
			response.Body.Close()
		}
		return err
	}
	x.abort = abort
	go func() {
		defer abort()
		r.finish(x, reply{err: r.exchange(request, x)}) // which does nothing if the answer has come
	}()
	return nil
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
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := r.http.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		if err = wrapped.Err; !connected.Load() {
			err = NotSentError{err}
		}
	}
	return response, err
}

// exchange posts a request and reads what comes back. It returns why there was no answer, if there was none.
func (r *remote) exchange(request *http.Request, x *exchange) error {
	response, err := r.do(request)
	if err != nil {
		return err
	}
	if x.method == "initialize" {
		r.sessionID.Store(response.Header.Get(rpc.HeaderSession))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return r.refusal(response, x)
	}
	// A legacy server may end the stream early, and have the client ask for the rest. That sends nothing twice.
	var mark rpc.Bookmark
	for {
		seen := mark.LastID
		err = r.read(response, x, &mark)
		if !r.isWaiting(x) || mark.LastID == "" || r.modern() || errors.Is(err, jsontree.ErrTooLarge) {
			return cmp.Or(err, errors.New("the server ended its response with no answer"))
		}
		if mark.LastID == seen {
			mark.Retry = max(mark.Retry, time.Second)
		}
		sleep(request.Context(), mark.Retry)
		if response, err = r.openStream(request.Context(), mark.LastID); err != nil {
			return fmt.Errorf("the response broke off, and could not be resumed: %s", err.Error()) // not wrapped: this call was sent
		}
	}
}

func (r *remote) read(response *http.Response, x *exchange, mark *rpc.Bookmark) error {
	defer response.Body.Close()
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != "text/event-stream" {
		body, err := readBody(response)
		if err == nil && len(body) > 0 {
			r.receive(rpc.Line{Text: body}, x)
		}
		return err
	}
	var lingering *time.Timer
	return rpc.ReadEvents(response.Body, mark, func(line rpc.Line) {
		r.receive(line, x)
		if x != nil && lingering == nil && !r.isWaiting(x) { // reading to the end keeps the connection for the next call
			lingering = time.AfterFunc(time.Second, x.abort)
		}
	})
}

func readBody(response *http.Response) ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err := body.ReadFrom(io.LimitReader(response.Body, jsontree.MaxBytes+1))
	if body.Len() > jsontree.MaxBytes {
		err = fmt.Errorf("the server's answer could not be read: %w", jsontree.ErrTooLarge)
	}
	return body.Bytes(), err
}

// refusal handles a status that is no success. The modern revision sends some of its errors so.
func (r *remote) refusal(response *http.Response, x *exchange) error {
	body, _ := readBody(response) // the status alone will do
	message, _ := jsontree.Outline(body, 2)
	answer, answered := rpc.AnswerIn(message)
	status, own := response.StatusCode, bytes.Equal(rpc.ID(message), x.id)
	cause := fmt.Errorf("the server answered HTTP %d %s", status, http.StatusText(status))
	switch {
	case r.sessionID.Load() != "" && (status == http.StatusNotFound || status == http.StatusBadRequest && !own):
		r.lost(errSessionGone) // the TypeScript SDK's examples answer 400 where the protocol says 404
		return NotSentError{errSessionGone}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return NotSentError{fmt.Errorf("%w: check its `headers`, or run `tollgate login %s`", cause, r.spec.Name)}
	case answered && answer.Error && own:
		r.finish(x, reply{answer: answer})
	case status < http.StatusBadRequest:
		return fmt.Errorf("%w, a redirect that tollgate does not follow: set `url` to where it leads", cause)
	case status < http.StatusInternalServerError && status != http.StatusRequestTimeout:
		return NotSentError{fmt.Errorf("%w: %w", errRefused, cause)}
	}
	return cause
}

func (r *remote) openStream(ctx context.Context, lastID string) (*http.Response, error) {
	request, err := r.newRequest(ctx, http.MethodGet, nil)
	if err != nil {
		return nil, err
	}
	if lastID != "" {
		request.Header.Set("Last-Event-Id", lastID)
	}
	response, err := r.do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		response.Body.Close()
		if err = fmt.Errorf("the server answered HTTP %d", response.StatusCode); response.StatusCode < http.StatusInternalServerError {
			err = errors.Join(errRefused, err)
		}
	}
	return response, err
}

// established opens the stream on which a legacy server speaks outside of any call, and keeps it open.
func (r *remote) established() {
	opened, open := context.WithTimeout(r.ctx, 250*time.Millisecond) // some servers send no header until they have an event
	go func() {
		defer open()
		var mark rpc.Bookmark
		for pause, worked := time.Second, false; r.ctx.Err() == nil; pause = min(2*pause, longestPause) {
			response, err := r.openStream(r.ctx, mark.LastID)
			switch open(); {
			case err == nil:
				_ = r.read(response, nil, &mark) // however it ends, it is opened again
				pause, worked = max(mark.Retry, time.Second), true
			case errors.Is(err, errRefused) && !worked:
				return // it has no such stream
			case errors.Is(err, errRefused) && response.StatusCode != http.StatusConflict:
				r.lost(errSessionGone)
				return
			}
			sleep(r.ctx, pause)
		}
	}()
	<-opened.Done()
}

func (r *remote) close() string {
	if r.sessionID.Load() != "" {
		ctx, done := context.WithTimeout(context.Background(), grace)
		defer done()
		if request, err := r.newRequest(ctx, http.MethodDelete, nil); err == nil {
			if response, err := r.do(request); err == nil { // else the server ends the session when it is idle
				response.Body.Close()
			}
		}
	}
	return ""
}
