package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Verdict is Deny, Review or Allow. It prints and encodes as its name, and the zero Verdict denies.
type Verdict = call.Verdict

// The verdicts.
const (
	Deny   = call.Deny
	Review = call.Review
	Allow  = call.Allow
)

// An Outcome is what became of a call that was permitted.
type Outcome = call.Outcome

// The outcomes.
const (
	Executed = call.Executed // the tool gave a result
	Failed   = call.Failed   // the tool gave an error
	NotSent  = call.NotSent  // the server never saw the call
	Unknown  = call.Unknown  // no answer came, so the call may have run
)

// A Decision is the gateway's word on a call.
type Decision struct {
	Verdict Verdict
	// ID names the request if the call has one, and else the call in the audit log. A dry run has none.
	ID string
	// Rule is the one that decided. Code says why, as in the audit log: "rule", "policy", "approved", "invalid_arguments" and so on.
	Rule, Code string
	// Reason may quote the arguments.
	Reason string
	// Guidance has the call's Tokens, those that are Uncovered, the Risk that a policy gave it, and the Fallback that a rule advises.
	call.Guidance
	// Advice is what each provider said. An agent that is shown it could tune its calls by the confidence.
	Advice []Advice
}

// Advice is one provider's Choice and Confidence, with the Rule that asked and the Provider's name.
type Advice = call.Advice

func decisionOf(n call.Notice) Decision {
	return Decision{Verdict: n.Verdict, ID: n.ID, Rule: n.Rule, Code: string(n.Code), Reason: n.Reason, Guidance: n.Guidance, Advice: n.Advice}
}

// A Result is how a call ended, or that it waits: its Verdict is then Review.
type Result struct {
	Decision
	// Outcome is empty if the call was not permitted. A call whose result was withheld has an Outcome, and the Verdict Deny.
	Outcome Outcome
	// JSON is what an MCP client would get: a tool's result, or a server's JSON-RPC error.
	JSON json.RawMessage
	// Digest is the call's in the audit log, and equal for identical calls.
	Digest string
	// Permit is nil unless this very call was permitted.
	Permit *Permit
}

// A Permit tells of one that the gateway has minted and spent. It allows nothing.
type Permit struct{ Issued, Expires time.Time }

func resultOf(answer call.Answer, admitted *call.Notice) Result {
	notice := *cmp.Or(answer.Notice, admitted)
	if answer.Notice == nil {
		notice.Outcome = answer.Outcome()
	}
	r := Result{Decision: decisionOf(notice), Outcome: notice.Outcome, JSON: answer.JSON}
	if admitted != nil {
		if r.Digest = admitted.Digest; !admitted.Permitted.IsZero() {
			r.Permit = &Permit{admitted.Permitted, admitted.Permitted.Add(permit.Lifetime)}
		}
	}
	return r
}

// Text returns the result's blocks of text, one on each line, or the message of an error.
func (r Result) Text() string {
	result, _ := jsontree.Outline(r.JSON, 3) // the zero Result has no text
	var texts []string
	for block := range result.Get("content").Children() {
		if text := block.Get("text"); text.Exists() {
			texts = append(texts, text.AsString())
		}
	}
	return cmp.Or(strings.Join(texts, "\n"), result.Get("message").AsString())
}

// Decode reads the structured content of a call that succeeded into v, or its text as JSON if it has none.
// For any other call it returns the text as an error.
func (r Result) Decode(v any) error {
	if r.Verdict != Allow || r.Outcome != Executed {
		return errors.New(r.Text())
	}
	text := call.Answer{JSON: r.JSON}.Outline().Get("structuredContent").Raw()
	if text == nil {
		text = []byte(r.Text())
	}
	if err := json.Unmarshal(text, v); err != nil {
		return fmt.Errorf("the call ran, but its result cannot be decoded: %w", err)
	}
	return nil
}
