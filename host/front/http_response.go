package front

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

const (
	// backlogLimit is how much may wait for a client that is not reading. What comes on top, but for the answer, is dropped.
	backlogLimit = 4 << 20
	// keepAliveEvery is short of the time after which proxies and clients give up on a quiet response.
	keepAliveEvery = 15 * time.Second
)

var errNoStream = errors.New("the response can take no message now")

// A response is plain JSON if the answer is all there is to say, and else a stream of events.
// Send never blocks, since the reader of a server that others use too may be the sender.
type response struct {
	w       http.ResponseWriter
	control *http.ResponseController
	events  bool // the client accepts them
	unread  *unread

	mu                         sync.Mutex
	queued                     []byte
	streaming, writing, closed bool
	beat                       *time.Timer
	writer                     sync.WaitGroup
}

func newResponse(w http.ResponseWriter, req *http.Request, unread *unread) *response {
	r := &response{w: w, control: http.NewResponseController(w), events: accepts(req, "text/event-stream"), unread: unread}
	if req.ProtoMajor > 1 {
		_ = r.control.SetWriteDeadline(time.Time{}) // the server's would end a call that takes its time
	}
	return r
}

// Send queues a message as an event.
func (r *response) Send(m rpc.Message) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || !r.events || len(r.queued) > backlogLimit {
		return errNoStream
	}
	r.enqueue(m.AppendEvent(r.queued))
	return nil
}

// Pace never blocks: each answer waits in its own request's goroutine.
func (r *response) Pace() {}

// keepAlive starts the stream with a comment, and sends another from time to time.
func (r *response) keepAlive() {
	r.mu.Lock()
	if !r.closed && r.events {
		r.enqueue(append(r.queued, ":\n\n"...))
	}
	r.mu.Unlock()
	r.keepAliveLater()
}

func (r *response) keepAliveLater() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.beat != nil {
		r.beat.Stop()
	}
	if !r.closed {
		r.beat = time.AfterFunc(keepAliveEvery, r.keepAlive)
	}
}

// enqueue sets the queue, and sees that it is being written. The caller holds r.mu.
func (r *response) enqueue(queued []byte) {
	if r.queued = queued; !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.w.Header().Set("Cache-Control", "no-store")
		r.w.Header().Set("X-Accel-Buffering", "no")
	}
	if !r.writing {
		r.writing = true
		r.writer.Go(r.flush)
	}
}

func (r *response) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queued) > 0 {
		batch := r.queued
		r.queued = nil
		r.mu.Unlock()
		err := errors.Join(r.write(batch), r.control.Flush())
		_ = r.control.SetWriteDeadline(time.Time{}) // in HTTP/2 it would end a quiet stream
		if r.mu.Lock(); err != nil {
			r.queued, r.closed = nil, true
		}
	}
	r.writing = false
}

// write lets a client take its time over a large message, for as long as there is room for it.
func (r *response) write(text []byte) error {
	var large *unreadMessage
	if len(text) > stepBytes {
		large = r.unread.add(len(text), r.control)
		defer r.unread.remove(large)
	}
	for step := range slices.Chunk(text, stepBytes) {
		_ = r.control.SetWriteDeadline(time.Now().Add(stepLimit)) // a writer that has no deadlines has no slow network either
		// Only after that, which may have undone the deadline of a cut.
		if large != nil && !r.unread.advance(large) {
			return errTooSlow
		}
		if _, err := r.w.Write(step); err != nil {
			return err
		}
	}
	return nil
}

// finish sends the last message. The status counts only if nothing was sent before.
func (r *response) finish(status int, m rpc.Message) {
	r.mu.Lock()
	streaming := r.streaming
	if streaming && !r.closed {
		r.enqueue(m.AppendEvent(r.queued))
	}
	r.closed = true
	r.mu.Unlock()
	if !streaming {
		text := m.AppendTo(nil)
		r.w.Header().Set("Content-Type", "application/json")
		r.w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		r.w.WriteHeader(status)
		_ = r.write(text) // a client that has gone needs none
	}
}

// close waits until nothing more is being written, as it must not be once the handler returns.
func (r *response) close() {
	r.mu.Lock()
	if r.closed = true; r.beat != nil {
		r.beat.Stop()
	}
	r.mu.Unlock()
	r.writer.Wait()
	_ = r.control.SetWriteDeadline(time.Now().Add(stepLimit)) // for the end of the response
}
