package front

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const maxSubscriptions = 1000

// answerLegacy serves the revisions up to 2025-11-25.
func (r *request) answerLegacy() call.Answer {
	switch r.method {
	case "initialize":
		return r.introduce(map[string]any{"protocolVersion": r.client.peer.Revision, "serverInfo": jsontext.Value(rpc.Self)})
	case "ping":
		return rpc.Empty
	case "logging/setLevel":
		return r.setLevel(r.params.Get("level").AsString())
	case "resources/subscribe":
		return r.subscribe(r.params.Get("uri").AsString())
	case "resources/unsubscribe":
		r.session.replaceSubscription(r.params.Get("uri").AsString(), nil)
		return rpc.Empty
	}
	return r.answerAlike()
}

// setLevel takes effect at each server with the next call to it.
func (r *request) setLevel(level string) call.Answer {
	if !slices.Contains(rpc.LogLevels, level) {
		return call.ErrorAnswer(call.InvalidParams, errLogLevel.Error())
	}
	peer := *r.client.peer
	peer.LogLevel = level
	r.session.legacy.Store(&client{peer: &peer, view: r.client.view})
	return rpc.Empty
}

func (r *request) subscribe(uri string) call.Answer {
	s := r.session
	ctx, end := context.WithCancel(s.ctx)
	if !s.replaceSubscription(uri, end) {
		end()
		return call.ErrorAnswer(call.InvalidRequest, fmt.Sprintf("this session has %d subscriptions, which is the limit: end some", maxSubscriptions))
	}
	subscription := r.naming(rpc.Resources, uri)
	subscription.Listener = s
	answer := s.gate.Subscribe(ctx, subscription)
	if answer.Error {
		s.replaceSubscription(uri, nil)
	}
	return answer
}

// replaceSubscription ends any subscription to uri, and keeps end for the next unless it is nil or there is no room.
func (s *session) replaceSubscription(uri string, end context.CancelFunc) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.subscriptions[uri]; old != nil {
		old()
		delete(s.subscriptions, uri)
	}
	if end == nil || len(s.subscriptions) >= maxSubscriptions {
		return false
	}
	s.subscriptions[uri] = end
	return true
}

func (s *session) announce(f *rpc.Family) {
	_ = s.outlet.send(s.ctx, rpc.Notification(f.Changed)) // a client with no stream has chosen not to hear
}

// withObjectContent drops a modern server's structuredContent if it is not an object, which a legacy client
// would refuse along with the whole result. The same data is in the text.
func withObjectContent(answer call.Answer) call.Answer {
	members := answer.Outline()
	if content := members.Get("structuredContent"); content.Exists() && content.Kind() != jsontree.Object && members.Get("resultType").Exists() {
		return answer.With(jsontree.Member{Name: "structuredContent"})
	}
	return answer
}
