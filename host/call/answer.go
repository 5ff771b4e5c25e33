package call

// An Answer is what goes back to the client: a JSON-RPC result or error, as bytes.
type Answer struct {
	JSON []byte
	// Error says that JSON is a JSON-RPC error object.
	Error bool
	// Failed says that JSON is a result marked isError.
	Failed bool
}

// An Outcome is what became of a call that was permitted.
type Outcome string

// The outcomes.
const (
	Executed Outcome = "executed"        // the server answered with a result
	Failed   Outcome = "failed"          // the server answered with an error, or a result marked isError
	NotSent  Outcome = "not_sent"        // the server never saw the call
	Unknown  Outcome = "unknown_outcome" // the call was sent and no answer came: it may have run
)

// A Notice is the gateway's own word on a call that it refused, held or lost sight of.
type Notice struct {
	Verdict Verdict `json:"verdict"`
	ID      string  `json:"id,omitzero"`
	Rule    string  `json:"rule,omitzero"`
	Reason  string  `json:"reason"`
	Code    Code    `json:"code,omitzero"`
	Outcome Outcome `json:"outcome,omitzero"`
}

// Answer returns a tool result that tells the model text and carries the notice.
// It has no structuredContent, which a client would hold against the tool's output schema.
func (n Notice) Answer(text string) Answer {
	return TextResult(text, true, map[string]Notice{"tollgate/decision": n})
}

// TextResult returns a tool result with one block of text, and meta as its _meta unless that is nil.
func TextResult(text string, isError bool, meta any) Answer {
	type block struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	return Answer{Failed: isError, JSON: Marshal(struct {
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
)

// ErrorAnswer returns a JSON-RPC error.
func ErrorAnswer(code int, message string) Answer {
	return Answer{Error: true, JSON: Marshal(struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}{code, message})}
}
