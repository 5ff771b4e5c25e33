package front

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// maxRounds bounds how often a modern server may ask for input in one call.
	maxRounds = 20
	// emptyRoundPause is the wait before a round in which the server asked for nothing but time.
	emptyRoundPause  = 250 * time.Millisecond
	maxSubscriptions = 1000
)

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
	return r.answer(r.callInRounds)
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

// callInRounds does for a legacy client what a modern one does itself: while the server wants input, it asks
// the client and calls again. Each round passes the gate.
func (r *request) callInRounds(ctx context.Context, c *gate.Request) call.Answer {
	for range maxRounds {
		answer := r.session.gate.Call(ctx, c)
		if answer.Outcome() != call.InputRequired {
			return withObjectContent(answer)
		}
		round, err := jsontree.Parse(answer.JSON)
		if err == nil {
			c.State = round.Get("requestState").AsString()
			c.Responses, err = r.gatherInputs(ctx, round.Get("inputRequests"))
		}
		if err != nil {
			return call.ErrorAnswer(call.InternalError, "the call stopped where the server asked for input: "+err.Error())
		}
	}
	return call.ErrorAnswer(call.InternalError, fmt.Sprintf("the call stopped, since the server still wanted input after %d rounds", maxRounds))
}

func (r *request) gatherInputs(ctx context.Context, requests jsontree.Value) (jsontree.Value, error) {
	var responses []jsontree.Member
	for input := range requests.Children() {
		method := input.Get("method").AsString()
		if !r.client.peer.Answers(method) {
			return jsontree.Value{}, fmt.Errorf("this client does not answer %.100q", method)
		}
		answer := r.Ask(ctx, method, withElicitationID(input.Get("params")))
		if answer.Error {
			return jsontree.Value{}, fmt.Errorf("the client answered %.300s", answer.JSON)
		}
		responses = append(responses, jsontree.Member{Name: input.Key().AsString(), JSON: answer.JSON})
	}
	if responses == nil {
		time.Sleep(emptyRoundPause)
		return jsontree.Value{}, nil
	}
	return jsontree.Parse(jsontree.Value{}.AppendWith(nil, responses...))
}

// withElicitationID adds what only the legacy revision has, and requires, in an elicitation by URL.
func withElicitationID(params jsontree.Value) jsontree.Value {
	if params.Get("mode").AsString() == "url" && !params.Get("elicitationId").Exists() {
		id := jsontree.Member{Name: "elicitationId", JSON: jsontree.AppendQuote(nil, rand.Text())}
		params, _ = jsontree.Outline(params.AppendWith(nil, id), 1) // it was just written
	}
	return params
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
