package upstream

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// maxAsks bounds the requests that one server may have open toward clients.
const maxAsks = 64

// notified passes a server's notification to whom it concerns.
func (s *session) notified(method string, params jsontree.Value, origin *exchange) {
	switch method {
	case "notifications/progress":
		if x, listener := s.find(params.Get("progressToken")); listener != nil {
			x.extend()
			listener.Notify(method, params)
		}
	case "notifications/message", "notifications/elicitation/complete":
		_, listener := s.concerned(origin)
		listener.Notify(method, params)
	case "notifications/resources/updated", "notifications/subscriptions/acknowledged":
		for _, listener := range s.subscribed(params) {
			listener.Notify(method, params)
		}
	case "notifications/cancelled":
		s.withdraw(params.Get("requestId").Raw())
	default:
		s.slot.announce(method)
	}
}

// withdraw forgets a request that the server has cancelled.
func (s *session) withdraw(id []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.asks[string(id)]; cancel != nil {
		cancel()
	}
	for _, x := range s.waiting {
		maps.DeleteFunc(x.pending, func(_ string, input input) bool { return bytes.Equal(input.id, id) })
	}
}

// concerned returns the call that a message belongs to, if any, and who should get the message. One that names no
// call goes to the likeliest, or else to the principal's newest session. From a shared server it could be about anyone,
// and so goes to nobody.
func (s *session) concerned(origin *exchange) (*exchange, call.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if origin != nil && origin.call != nil {
		return origin, origin.listener
	}
	if s.slot.owner == nil {
		return nil, call.Deaf{}
	}
	var likeliest *exchange
	for _, x := range s.waiting {
		if x.call != nil && (likeliest == nil || x.likelierThan(likeliest)) {
			likeliest = x
		}
	}
	if likeliest != nil {
		return likeliest, likeliest.listener
	}
	if watchers := s.slot.owner.audience(); len(watchers) > 0 && s.slot.owner.key.revision != call.ModernRevision {
		return nil, watchers[len(watchers)-1]
	}
	return nil, call.Deaf{}
}

// likelierThan prefers a call that is not waiting for its client, and then the newer. The caller holds the session's lock.
func (x *exchange) likelierThan(other *exchange) bool {
	open := func(x *exchange) int { return len(x.pending) + int(x.asking.Load()) }
	return cmp.Or(cmp.Compare(open(other), open(x)), cmp.Compare(x.number, other.number)) > 0
}

func (s *session) subscribed(params jsontree.Value) (listeners []call.Listener) {
	if s.modern() {
		meta, _ := jsontree.Outline(params.Get("_meta").Raw(), 1) // without one, it belongs to no subscription
		if x, listener := s.find(meta.Get(rpc.MetaSubscription)); x != nil && x.method == "subscriptions/listen" {
			return []call.Listener{listener}
		}
		return nil
	}
	updated := params.Get("uri").AsString()
	s.mu.Lock()
	defer s.mu.Unlock()
	for uri, subscribers := range s.subscribers {
		if updated == uri || strings.HasPrefix(updated, strings.TrimSuffix(uri, "/")+"/") { // a part of it may have changed
			for _, listener := range subscribers {
				listeners = append(listeners, *listener)
			}
		}
	}
	return listeners
}

// asked relays a legacy server's request to a client that can answer it, and refuses any other promptly.
func (s *session) asked(id []byte, method string, params jsontree.Value, origin *exchange) {
	id = slices.Clone(id)
	if method == "ping" {
		s.reply(id, rpc.Empty)
		return
	}
	x, listener := s.concerned(origin)
	switch peer := listener.Peer(); {
	// Outside a call no rule screens what is put to the model or the user, and MCP forbids it (SEP-2260). Real servers do ask for roots.
	case !peer.Answers(method) || s.slot.owner == nil || x == nil && method != "roots/list":
		s.reply(id, call.ErrorAnswer(call.MethodNotFound, "no client can answer "+method+" now"))
	case peer.Modern() && s.collect(x, id, method, params), !peer.Modern() && s.relay(x, listener, id, method, params):
	default:
		s.reply(id, call.ErrorAnswer(call.InternalError, "too many requests are waiting for the client"))
	}
}

// relay asks a legacy client, and reports whether there was room to. The call's time limit waits meanwhile.
func (s *session) relay(x *exchange, listener call.Listener, id []byte, method string, params jsontree.Value) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.asks) >= maxAsks || s.asks[string(id)] != nil {
		return false
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.asks[string(id)] = cancel
	if x != nil {
		x.asking.Add(1)
	}
	go func() {
		defer cancel()
		answer := listener.Ask(ctx, method, params)
		s.mu.Lock()
		delete(s.asks, string(id))
		s.mu.Unlock()
		if x != nil {
			x.extend()
			x.asking.Add(-1)
		}
		if ctx.Err() == nil {
			s.reply(id, answer)
		}
	}()
	return true
}

// reply does not hold up the reader: a server may not read again until it has finished writing.
func (s *session) reply(id []byte, answer call.Answer) {
	s.replying <- struct{}{}
	go func() {
		_ = s.transport.send(rpc.Reply(id, answer), "", nil) // a server that has gone needs none
		<-s.replying
	}()
}
