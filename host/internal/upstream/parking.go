package upstream

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A legacy server asks its client in the middle of a call, which a modern client cannot take. So the call is
// parked, still running, and answered "input_required" as a modern server would. Its next round takes it up again.

const (
	// parkLimit is how long a parked call waits for its next round.
	parkLimit = 10 * time.Minute
	// maxParked bounds them in one session, since a client's budget does not count them.
	maxParked = 256
)

// inputs is what the server has asked of a modern client during one exchange. The session's lock guards it.
type inputs struct {
	asked   chan struct{} // nil unless the client is modern and the server is not
	pending map[string]input
	count   int
	expiry  *time.Timer
}

type input struct {
	id     []byte
	Method string         `json:"method"`
	Params jsontext.Value `json:"params,omitzero"`
}

// collect keeps a request for the client's next round, and reports whether there was room to.
func (s *session) collect(x *exchange, id []byte, method string, params jsontree.Value) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if x.asked == nil || s.waiting[x.number] != x || len(x.pending) >= maxAsks || len(s.parked) >= maxParked {
		return false
	}
	x.count++
	x.pending["input-"+strconv.Itoa(x.count)] = input{id, method, params.Raw()}
	x.wake()
	return true
}

func (i *inputs) wake() {
	select {
	case i.asked <- struct{}{}:
	default:
	}
}

// park returns the answer that asks for the pending inputs, if there are any.
func (s *session) park(x *exchange) (call.Answer, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(x.pending) == 0 {
		return call.Answer{}, false
	}
	token := rand.Text()
	s.parked[token], x.listener = x, between{peer: x.listener.Peer()}
	x.expiry = time.AfterFunc(parkLimit, func() {
		if s.unpark(token, call.Deaf{}) != nil {
			_, _ = s.abandon(x, nil) // nobody is left to tell
		}
	})
	return call.Answer{JSON: call.Marshal(map[string]any{"resultType": call.InputRequired, "inputRequests": x.pending, "requestState": token})}, true
}

// between is the listener of a parked call. It hears nothing, but can still be asked more.
type between struct {
	call.Deaf
	peer *call.Peer
}

func (b between) Peer() *call.Peer { return b.peer }

func (s *session) unpark(token string, listener call.Listener) *exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.parked[token]
	if x != nil {
		delete(s.parked, token)
		x.expiry.Stop()
		x.listener = listener
	}
	return x
}

// resume gives a parked call the client's responses, and waits for it again.
func (s *session) resume(ctx context.Context, round call.Round, listener call.Listener) (call.Answer, error) {
	token, _ := jsontree.Outline(round.State, 0) // anything else is no token
	x := s.unpark(token.AsString(), listener)
	if x == nil {
		return call.Answer{}, errors.New("the server's session ended while the call waited for the client's input")
	}
	s.answerInputs(x, round.Responses, false)
	x.extend()
	return s.await(ctx, x)
}

// handOver gives the requests that a finished call leaves behind to another, whose they must have been.
func (s *session) handOver(x *exchange) {
	for _, input := range x.pending {
		params, _ := jsontree.Outline(input.Params, 1) // it may have none
		s.asked(input.id, input.Method, params, nil)
	}
}

// answerInputs replies to each pending request that has a response. The rest are refused if last is set, else asked again.
func (s *session) answerInputs(x *exchange, responses jsontree.Value, last bool) {
	replies := map[string]call.Answer{}
	s.mu.Lock()
	for key, input := range x.pending {
		if response := responses.Get(key); response.Kind() == jsontree.Object {
			replies[string(input.id)] = call.Answer{JSON: response.Raw()}
		} else if last {
			replies[string(input.id)] = call.ErrorAnswer(call.InternalError, "the client did not answer")
		} else {
			x.wake()
			continue
		}
		delete(x.pending, key)
	}
	s.mu.Unlock()
	for id, answer := range replies {
		s.reply([]byte(id), answer)
	}
}
