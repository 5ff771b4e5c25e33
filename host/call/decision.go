package call

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Verdict is numbered as in the plugin ABI. Lower is stricter, and the zero Verdict denies.
type Verdict uint8

// The verdicts. Pass is a rule's way of not voting, and never a decision.
const (
	Deny Verdict = iota
	Review
	Allow
	Pass
)

var verdictNames = []string{"deny", "review", "allow", "pass"}

// ParseVerdict reads a verdict's name, in any letter case.
func ParseVerdict(name string) (Verdict, bool) {
	i := slices.Index(verdictNames, strings.ToLower(name))
	return Verdict(max(i, 0)), i >= 0
}

func (v Verdict) String() string { return verdictNames[v] }

// MarshalText writes the verdict's name.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads the verdict's name.
func (v *Verdict) UnmarshalText(name []byte) error {
	var ok bool
	if *v, ok = ParseVerdict(string(name)); !ok {
		return fmt.Errorf("%q is not a verdict: use deny, review, allow or pass", name)
	}
	return nil
}

// A Code says why a call was decided as it was. Unlike a reason it holds nothing of the arguments, so it may be logged.
type Code string

// The codes of a decision. A plugin's faults and the ledger add their own.
const (
	CodeRule             Code = "rule"            // a rule's fixed decision
	CodePolicy           Code = "policy"          // a policy's verdict
	CodeNoMatch          Code = "no_policy_match" // no rule spoke, so the default applied
	CodeMissingScope     Code = "missing_scope"
	CodeProtectedPath    Code = "protected_path"
	CodeAmbiguousKey     Code = "ambiguous_key"
	CodeSandbox          Code = "sandbox"
	CodeInvalidArguments Code = "invalid_arguments"
	CodeChanged          Code = "definition_changed"
	CodeBadState         Code = "bad_request_state"
	CodeUnknownTool      Code = "unknown_tool"
	CodeHiddenTool       Code = "hidden_tool"
	CodeMalformed        Code = "malformed"
	CodeDraining         Code = "draining"
	CodeUnrecorded       Code = "unrecorded" // the store failed
)

// The codes that concern previews, and the gateway's own tool.
const (
	CodeUnknownRequest Code = "unknown_request"
	CodeElsewhere      Code = "not_served"     // the request's server or tool is not at this gateway
	CodePreview        Code = "preview"        // the call is another's preview, and the rules allow it
	CodeAwaitsPreview  Code = "awaits_preview" // the policy's vote is put off
	CodePreviewFailed  Code = "preview_failed"
)

// A Decision is the outcome of all rules for one call.
type Decision struct {
	Verdict Verdict
	// Rule names the first rule that voted for the verdict; Code and Reason are that rule's.
	Rule string
	Code Code
	// Reason may quote arguments: it goes to the agent and the reviewer, never to the log.
	Reason string
	// Demands has an entry for each rule that asked for review. An approval must meet them all.
	Demands []Demand
	// Projections are all of the arguments that may be logged or sent elsewhere.
	Projections []Projection
	// Monitored is how the rules in monitor mode would have voted. It has no effect.
	Monitored []Monitored
	// Consults are the providers to ask before the call runs unreviewed, and Advice what each then said.
	Consults []Consult
	Advice   []Advice
	// Trials are the providers of rules in monitor mode. No call waits for one.
	Trials []Consult
	// RuleSet identifies the rules, with their modules, that were in force.
	RuleSet Digest
	Edition Edition
	// Preview is the question's. An approval holds only while it stays the same.
	Preview jsontree.Value
	Guidance
	// Basis is nil if no earlier call could have changed the decision.
	Basis *Basis
	// Marks go to the caller if the call runs.
	Marks []Mark
}

// A Demand is one rule's terms for a review.
type Demand struct {
	Rule string
	// Digest covers the rule and its module, so that an approval lapses when either changes.
	Digest Digest
	Reason string
	// Detail is more for the reviewer to read. Unlike Reason, it never reaches the agent.
	Detail string
	// Roles lists the roles that each approver must hold: the rule's and its policy's.
	Roles []string
	// Approvers is at least 1.
	Approvers int
	// TTL is how long an approval lives, and is positive.
	TTL time.Duration
	// Self lets the requester approve. NeedsReason asks a reason of each decision, and Passkey a passkey of each approver.
	Self, NeedsReason, Passkey bool
	// Grant is nil unless an approval may also answer this rule's later reviews.
	Grant *Grant
}

// A Grant is how far a rule lets one approval reach.
type Grant struct {
	For time.Duration
	// Same holds JSON pointers to the arguments that must keep their exact values.
	Same []string
}

// A Projection is the JSON object that a rule picked from the arguments.
type Projection struct {
	Rule string
	JSON []byte
}

// Monitored is the vote of a rule that is not enforced.
type Monitored struct {
	Rule    string  `json:"rule"`
	Verdict Verdict `json:"verdict"`
	Code    Code    `json:"code"`
}
