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
	"time"

	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// exchange posts a request and reads what comes back. It returns why there was no answer, if there was none.
func (r *remote) exchange(request *http.Request, x *exchange) error {
	response, err := r.do(request)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return r.refusal(response, x)
	}
	if x.method == "initialize" {
		r.sessionID.Store(response.Header.Get(rpc.HeaderSession))
	}
	// A legacy server may end the stream early, and have the client ask for the rest. That sends nothing twice.
	var mark rpc.Bookmark
	for {
		seen := mark.LastID
		err = r.read(response, x, &mark)
		if !r.isWaiting(x) || mark.LastID == "" || r.modern() || errors.Is(err, jsontree.ErrTooLarge) {
			return cmp.Or(err, errors.New("the server ended its response with no answer"))
		}
		pause := max(mark.Retry, quickestResume)
		if mark.LastID == seen {
			pause = max(pause, time.Second)
		}
		sleep(request.Context(), pause)
		if response, err = r.openStream(request.Context(), mark.LastID); err != nil {
			return fmt.Errorf("the response broke off, and could not be resumed: %s", err.Error()) // not wrapped: this call was sent
		}
	}
}

func (r *remote) read(response *http.Response, x *exchange, mark *rpc.Bookmark) error {
	defer response.Body.Close()
	if kind := mediaType(response); kind == "text/html" && response.ContentLength != 0 {
		return errors.New("the server answered with a web page: check that its `url` is the MCP endpoint")
	} else if kind != eventStream {
		body, err := readBody(response, jsontree.MaxBytes)
		if err == nil && len(body) > 0 {
			r.hear(rpc.Line{Text: body}, x)
		}
		return err
	}
	var lingering *time.Timer
	return rpc.ReadEvents(response.Body, mark, func(line rpc.Line) {
		r.hear(line, x)
		if x != nil && lingering == nil && !r.isWaiting(x) { // reading to the end keeps the connection for the next call
			lingering = time.AfterFunc(time.Second, x.abort)
		}
	})
}

// hear keeps from the session what is plainly no message. That would log it, and a web server's own text often repeats the URL.
func (r *remote) hear(line rpc.Line, x *exchange) {
	if bytes.Contains(line.Text, []byte("jsonrpc")) {
		r.receive(line, x)
	} else {
		r.slot.log.Warn("skipped output that is not a protocol message", "bytes", len(line.Text))
	}
}

const eventStream = "text/event-stream"

func mediaType(response *http.Response) string {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // none, if it cannot be read
	return kind
}

var errAnswerTooLarge = fmt.Errorf("the server's answer could not be read: %w, so ask it for less", jsontree.ErrTooLarge)

func readBody(response *http.Response, limit int64) ([]byte, error) {
	if response.ContentLength > limit {
		return nil, errAnswerTooLarge
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err := body.ReadFrom(io.LimitReader(response.Body, limit+1))
	if int64(body.Len()) > limit {
		return nil, errAnswerTooLarge
	}
	return body.Bytes(), err
}

// refusal handles a status that is no success. The modern revision sends some of its errors so.
func (r *remote) refusal(response *http.Response, x *exchange) error {
	defer time.AfterFunc(refusalWait, x.abort).Stop()
	body, _ := readBody(response, maxRefusal) // the status alone will do
	message, _ := jsontree.Outline(body, 2)
	answer, answered := rpc.AnswerIn(message)
	status, own := response.StatusCode, bytes.Equal(rpc.ID(message), x.id)
	cause := fmt.Errorf("the server answered HTTP %d %s", status, http.StatusText(status))
	// Only a 404 says that the session has ended (MCP 2025-11-25, Transports, "Session Management"), so nothing else has
	// the call sent again. The TypeScript SDK's examples answer 400, after which at least the next call gets a new one.
	gone := r.sessionID.Load() != "" && (status == http.StatusNotFound || status == http.StatusBadRequest && !own)
	if gone {
		r.lost(errSessionGone)
	}
	switch {
	case gone && status == http.StatusNotFound && !own:
		return NotSentError{errSessionGone}
	case answered && own && (!answer.Error || status != http.StatusUnauthorized): // it was read, whatever the status says
		r.finish(x, reply{answer: answer})
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return NotSentError{fmt.Errorf("%w: check that its `headers` or its login give access", cause)}
	case x.method == "initialize" && (status == http.StatusNotFound || status == http.StatusMethodNotAllowed):
		return NotSentError{fmt.Errorf("%w: %w: check that its `url` is a Streamable HTTP endpoint, often /mcp and not /sse", errRefused, cause)}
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
	if err != nil || response.StatusCode == http.StatusOK && mediaType(response) == eventStream {
		return response, err
	}
	response.Body.Close()
	status := response.StatusCode
	err = fmt.Errorf("the server answered HTTP %d and no stream", status)
	if status >= http.StatusInternalServerError || status == http.StatusConflict || status == http.StatusTooManyRequests {
		return nil, err // these pass
	}
	return nil, fmt.Errorf("%w: %w", errRefused, err)
}

// established opens the stream on which a legacy server speaks outside of any call, and keeps it open.
func (r *remote) established() {
	opened, open := context.WithTimeout(r.ctx, briefly) // some servers send no header until they have an event
	go func() {
		defer open()
		var mark rpc.Bookmark
		for pause, worked := time.Second, false; r.ctx.Err() == nil; pause = min(2*pause, longestPause) {
			response, err := r.openStream(r.ctx, mark.LastID)
			switch open(); {
			case err == nil:
				if errors.Is(r.read(response, nil, &mark), jsontree.ErrTooLarge) { // however it ends, it is opened again
					mark.LastID = "" // but not at the same event
				}
				pause, worked = min(max(mark.Retry, time.Second), longestPause), true
			case errors.Is(err, errRefused) && !worked:
				return // it has no such stream
			case errors.Is(err, errRefused):
				r.lost(errSessionGone)
				return
			}
			sleep(r.ctx, pause)
		}
	}()
	<-opened.Done()
}

// usable leaves out a tool whose arguments could not be mirrored in headers, where they must be.
func (c *client) usable(f *rpc.Family, definition jsontree.Value) bool {
	if _, overHTTP := c.transport.(*remote); !overHTTP || f != rpc.Tools || !c.modern() {
		return true
	}
	err := rpc.CheckMirrors(definition.Raw())
	if err != nil {
		c.slot.log.Warn("left out a tool", "cause", err)
	}
	return err == nil
}
