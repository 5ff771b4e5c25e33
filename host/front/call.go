package front

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	idempotencyKey = "tollgate/idempotency-key"
	// maxRounds bounds how often a modern server may ask for input in one call.
	maxRounds = 20
	// emptyRoundPause is the wait before a round in which the server asked for nothing but time.
	emptyRoundPause = 250 * time.Millisecond
)

// call takes a call through the gate. For a legacy client it does what a modern one does itself:
// while the server wants input, it asks the client and calls again.
func (r *request) call(f *rpc.Family) call.Answer {
	c, err := r.readCall(f)
	if err != nil {
		return r.session.malformed(r.principal(), call.InvalidParams, c.Name, err)
	}
	for range maxRounds {
		answer := r.session.gate.Call(r.ctx, c)
		if r.client.peer.Modern() || answer.Outcome() != call.InputRequired {
			return answer
		}
		round, err := jsontree.Parse(answer.JSON)
		if err == nil {
			c.State = round.Get("requestState").AsString()
			c.Responses, err = r.gatherInputs(round.Get("inputRequests"))
		}
		if err != nil {
			return call.ErrorAnswer(call.InternalError, "the call stopped where the server asked for input: "+err.Error())
		}
	}
	return call.ErrorAnswer(call.InternalError, fmt.Sprintf("the call stopped, since the server still wanted input after %d rounds: part of it may have run, so ask the user before you call it again", maxRounds))
}

func (r *request) readCall(f *rpc.Family) (*gate.Request, error) {
	var name, state, key jsontree.Value
	c := r.naming(f, "")
	err := errors.Join(member(r.params, f.Key, &name), objectMember(r.params, "arguments", &c.Arguments),
		objectMember(r.params, "_meta", &c.Meta), member(c.Meta, "progressToken", &r.progressToken), member(c.Meta, idempotencyKey, &key))
	if r.client.peer.Modern() {
		err = errors.Join(err, member(r.params, "requestState", &state), objectMember(r.params, "inputResponses", &c.Responses))
	}
	c.Name, c.State, c.Check = name.AsString(), state.AsString(), r.check
	if c.IdempotencyKey = key.AsString(); err == nil && key.Exists() && c.IdempotencyKey == "" {
		err = fmt.Errorf("%q must be a string of 8 to 128 characters", idempotencyKey)
	}
	if err == nil && name.Kind() != jsontree.String {
		err = fmt.Errorf("%s needs the %s's %q, as a string", r.method, f.Kind, f.Key)
	}
	return c, err
}

func (r *request) gatherInputs(requests jsontree.Value) (jsontree.Value, error) {
	var responses []jsontree.Member
	for input := range requests.Children() {
		method := input.Get("method").AsString()
		if !r.client.peer.Answers(method) {
			return jsontree.Value{}, fmt.Errorf("this client does not answer %.100q: use one that declares that capability", method)
		}
		answer := r.Ask(r.ctx, method, withElicitationID(input.Get("params")))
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
