package call

import (
	"strconv"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// An Answer is what goes back to the client: a JSON-RPC result or error, as bytes.
type Answer struct {
	JSON []byte
	// Error says that JSON is a JSON-RPC error object.
	Error bool
	// outline, if the answer was made from one, spares reading JSON again.
	outline jsontree.Value
	// Notice is set if the gateway has just made this answer from one. A server can imitate it in JSON, but not here.
	Notice *Notice
}

// AnswerOf returns the answer whose JSON is v, which must have its members indexed.
func AnswerOf(v jsontree.Value, isError bool) Answer {
	return Answer{JSON: v.Raw(), Error: isError, outline: v}
}

// Outline returns JSON with its members indexed. Their own members may not be.
func (a Answer) Outline() jsontree.Value {
	if !a.outline.Exists() {
		a.outline, _ = jsontree.Outline(a.JSON, 1) // an answer is valid JSON, or else has no members
	}
	return a.outline
}

// With returns a with some of its members set or removed.
func (a Answer) With(members ...jsontree.Member) Answer {
	return Answer{JSON: a.Outline().AppendWith(nil, members...), Error: a.Error}
}

// Outcome returns what a server's answer says became of the call.
func (a Answer) Outcome() Outcome {
	switch members := a.Outline(); {
	case a.Error || members.Get("isError").Kind() == jsontree.True:
		return Failed
	case string(members.Get("resultType").Text()) == string(InputRequired):
		return InputRequired
	}
	return Executed
}

// An Outcome is what became of a call that was permitted.
type Outcome string

// The outcomes.
const (
	Executed      Outcome = "executed"        // the server answered with a result
	Failed        Outcome = "failed"          // the server answered with an error, or a result marked isError
	InputRequired Outcome = "input_required"  // the server wants more from the client, and the call goes on in another round
	NotSent       Outcome = "not_sent"        // the server never saw the call
	Unknown       Outcome = "unknown_outcome" // the call was sent and no answer came: it may have run
)

// A Notice is the gateway's own word on a call that it refused, held or lost sight of.
type Notice struct {
	Verdict Verdict `json:"verdict"`
	ID      string  `json:"id,omitzero"`
	Rule    string  `json:"rule,omitzero"`
	Reason  string  `json:"reason"`
	Code    Code    `json:"code,omitzero"`
	Outcome Outcome `json:"outcome,omitzero"`
	Guidance
	// Advice is what providers said. It is kept from the agent, which could tune a call by their confidence.
	Advice []Advice `json:"-"`
	// Digest is the call's in the log, and Permitted when its permit was minted, if one was. Both are for the Go API.
	Digest    string    `json:"-"`
	Permitted time.Time `json:"-"`
}

// Answer tells the model text and carries the notice. For a tool it is a result with no structuredContent,
// which a client would hold against the output schema. The results of other kinds cannot say no, so they get an error.
func (n Notice) Answer(kind, text string) (a Answer) {
	if meta := (map[string]Notice{"tollgate/decision": n}); kind == KindTool {
		a = TextResult(text, true, meta)
	} else {
		a = ErrorAnswer(Refused, text).WithData(meta)
	}
	a.Notice = &n
	return a
}

// TextResult returns a tool result with one block of text, and meta as its _meta unless that is nil.
func TextResult(text string, isError bool, meta any) Answer {
	type block struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	return Answer{JSON: Marshal(struct {
		Content []block `json:"content"`
		IsError bool    `json:"isError,omitzero"`
		Meta    any     `json:"_meta,omitzero"`
	}{[]block{{"text", text}}, isError, meta})}
}

// The JSON-RPC error codes that the gateway sends.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
	InternalError  = -32603

	ResourceNotFound    = -32002 // InvalidParams from revision 2026-07-28 on
	HeaderMismatch      = -32020
	MissingCapability   = -32021
	UnsupportedRevision = -32022

	Refused = 403 // the gateway's own, outside the ranges that JSON-RPC and MCP reserve
)

// ErrorAnswer returns a JSON-RPC error.
func ErrorAnswer(code int, message string) Answer {
	return Answer{Error: true, JSON: Marshal(struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}{code, message})}
}

// WithData returns the error a with its data member.
func (a Answer) WithData(data any) Answer {
	return a.With(jsontree.Member{Name: "data", JSON: Marshal(data)})
}

// ErrorCode returns the code of an error, and 0 for a result.
func (a Answer) ErrorCode() int {
	if !a.Error {
		return 0
	}
	code, _ := strconv.Atoi(string(a.Outline().Get("code").Raw()))
	return code
}
