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

// parkLimit is how long a parked call waits for its next round.
const parkLimit = 10 * time.Minute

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
	if x.asked == nil || len(x.pending) >= maxAsks {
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
			s.answerInputs(x, jsontree.Value{}, true)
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
