package front

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// outletWait is how long a server's request waits for the client's handshake to end and its stream to open.
	outletWait = 10 * time.Second
	// askLimit is how long a client may take over a server's request.
	askLimit = 10 * time.Minute
)

var errNoOutlet = errors.New("the client has no stream open")

// An outlet carries what belongs to no request, once a legacy client has finished its handshake and has a stream.
type outlet struct {
	mu      sync.Mutex
	out     rpc.Sender
	ready   bool
	changed chan struct{}
}

func (o *outlet) greeted() { o.update(func() { o.ready = true }) }

// attach makes out the stream, and returns what detaches it again unless another has taken its place.
func (o *outlet) attach(out rpc.Sender) (detach func()) {
	o.update(func() { o.out = out })
	return func() {
		o.update(func() {
			if o.out == out {
				o.out = nil
			}
		})
	}
}

func (o *outlet) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if change(); o.changed != nil {
		close(o.changed)
		o.changed = nil
	}
}

// sender returns the stream, or else a channel that is closed when it may be worth asking again.
func (o *outlet) sender() (rpc.Sender, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ready && o.out != nil {
		return o.out, nil
	}
	if o.changed == nil {
		o.changed = make(chan struct{})
	}
	return nil, o.changed
}

// send waits a while for a stream.
func (o *outlet) send(ctx context.Context, m rpc.Message) error {
	ctx, done := context.WithTimeout(ctx, outletWait)
	defer done()
	for {
		out, changed := o.sender()
		if out != nil {
			return out.Send(m)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return errNoOutlet
		}
	}
}

// Peer returns what the legacy client has said of itself.
func (s *session) Peer() *call.Peer { return s.legacy.Load().peer }

// Notify passes on a notification that belongs to no request, if there is a stream for it.
func (s *session) Notify(method string, params jsontree.Value) {
	if out, _ := s.outlet.sender(); out != nil && wants(s.Peer(), method, params) {
		_ = out.Send(rpc.Notification(method, params.Raw())) // a client that has gone needs none
	}
}

// wants reports whether a client takes a notification. A modern one gets no log unless it has asked.
func wants(peer *call.Peer, method string, params jsontree.Value) bool {
	switch {
	case peer.Modern() && (method != "notifications/message" || peer.LogLevel == ""):
		return false
	case method == "notifications/message":
		return slices.Index(rpc.LogLevels, params.Get("level").AsString()) >= slices.Index(rpc.LogLevels, peer.LogLevel)
	}
	return true
}

// Ask passes on a server's request that belongs to no request of the client's.
func (s *session) Ask(ctx context.Context, method string, params jsontree.Value) call.Answer {
	return s.ask(ctx, method, params, nil)
}

// Pace never blocks: no answer comes this way.
func (s *session) Pace() {}

// ask sends a request to the client, through out if that works, and waits for the answer.
func (s *session) ask(ctx context.Context, method string, params jsontree.Value, out rpc.Sender) call.Answer {
	answers := make(chan call.Answer, 1)
	s.mu.Lock()
	s.lastAsk++
	id := strconv.FormatUint(s.lastAsk, 10)
	s.asks[id] = answers
	s.mu.Unlock()
	defer s.takeAsk(id)

	ctx, done := context.WithTimeout(ctx, askLimit)
	defer done()
	defer context.AfterFunc(s.ctx, done)()
	send := func(ctx context.Context, m rpc.Message) error {
		if out != nil && out.Send(m) == nil {
			return nil
		}
		return s.outlet.send(ctx, m)
	}
	if err := send(ctx, rpc.Request([]byte(id), method, params.Raw())); err != nil {
		return call.ErrorAnswer(call.InternalError, err.Error())
	}
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		_ = send(ctx, rpc.Notification("notifications/cancelled", []byte(`{"requestId":`+id+`}`))) // as for any notification
		return call.ErrorAnswer(call.InternalError, "the client did not answer")
	}
}

func (s *session) takeAsk(id string) chan call.Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	answers := s.asks[id]
	delete(s.asks, id)
	return answers
}

func (s *session) answered(id jsontree.Value, answer call.Answer) {
	if answers := s.takeAsk(string(id.Text())); answers != nil {
		answers <- answer
	}
}
