package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"github.com/tollgate-mcp/tollgate/host"
)

// The statuses of a run and of a step.
const (
	completed        = "completed"
	failed           = "failed"
	blocked          = "blocked"
	approvalRequired = "approval_required"
	success          = "success"
	toolError        = "error"
	finished         = "finished"
)

const redacted = "[redacted]"

// A trace is what callers are shown of a run. No file's text ever enters it.
type trace struct {
	RunID           string    `json:"run_id"`
	Task            string    `json:"task"`
	Status          string    `json:"status"`
	Steps           []step    `json:"steps"`
	FinalOutput     string    `json:"final_output"`
	StopReason      string    `json:"stop_reason"`
	PendingAction   *proposal `json:"pending_action"`
	PendingDecision *decision `json:"pending_decision"`
}

type step struct {
	Step            int           `json:"step"`
	Proposal        *proposal     `json:"proposal"`
	PolicyResult    *policyResult `json:"policy_result"`
	Decision        *decision     `json:"decision"`
	Permit          *permit       `json:"permit"`
	ExecutionStatus string        `json:"execution_status"`
	ToolResult      *toolResult   `json:"tool_result"`
	Observation     *observation  `json:"observation"`
	Error           string        `json:"error"`
	FinalOutput     string        `json:"final_output"`
}

type proposal struct {
	ActionID    string         `json:"action_id"`
	Tool        string         `json:"tool"`
	Arguments   map[string]any `json:"arguments"`
	Description string         `json:"description"`
	CreatedAt   time.Time      `json:"created_at"`
}

// A policyResult is what the rules said, before any provider or person.
type policyResult struct {
	Status string `json:"status"`
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	// RiskContext is null unless a policy in the config rates the call.
	RiskContext    json.RawMessage `json:"risk_context"`
	NormalizedPath string          `json:"normalized_path"`
}

type decision struct {
	ActionID string `json:"action_id"`
	// ID is the gateway's, and names the request for a reviewer. ProposalDigest is that of the unredacted call in the audit log.
	ID             string       `json:"id"`
	ProposalDigest string       `json:"proposal_digest"`
	Outcome        host.Verdict `json:"outcome"`
	Confidence     float64      `json:"confidence"`
	Reason         string       `json:"reason"`
	Source         string       `json:"source"`
}

// A permit only tells of the one that the gateway minted and spent, which never leaves it.
type permit struct {
	PermitID       string       `json:"permit_id"`
	ActionID       string       `json:"action_id"`
	Tool           string       `json:"tool"`
	Decision       host.Verdict `json:"decision"`
	Approved       bool         `json:"approved"`
	ApprovalSource string       `json:"approval_source"`
	ProposalDigest string       `json:"proposal_digest"`
	IssuedAt       time.Time    `json:"issued_at"`
	ExpiresAt      time.Time    `json:"expires_at"`
}

type toolResult struct {
	Status   string         `json:"status"`
	Output   string         `json:"output"`
	Metadata map[string]any `json:"metadata"`
}

type observation struct {
	Status string `json:"status"`
	Output string `json:"output"`
	Error  string `json:"error"`
}

func (p proposal) shown() *proposal {
	p.Arguments = maps.Clone(p.Arguments)
	if _, has := p.Arguments["content"]; has {
		p.Arguments["content"] = redacted
	}
	return &p
}

// record fills in what the gateway did with the step's action, and returns what the planner is to see of that.
func (s *step) record(r host.Result) observation {
	s.Decision = &decision{ActionID: s.Proposal.ActionID, ID: r.ID, ProposalDigest: r.Digest, Outcome: r.Verdict, Confidence: 1, Reason: r.Reason, Source: "policy"}
	if s.PolicyResult == nil {
		s.PolicyResult = &policyResult{Status: r.Verdict.String(), Rule: r.Rule, Reason: r.Reason, RiskContext: json.RawMessage(r.Risk)}
		if r.Verdict == host.Allow || len(r.Advice) > 0 {
			s.PolicyResult.Status = "pass"
		}
	} else {
		s.PolicyResult = new(*s.PolicyResult) // the step has waited, and the trace that said why is out
	}
	switch {
	case r.Code == "approved" || r.Code == "rejected":
		s.Decision.Source = "caller"
	case len(r.Advice) > 0 && r.Code == "low_confidence":
		s.Decision.Source, s.Decision.Confidence = "confidence", r.Advice[0].Confidence
	case len(r.Advice) > 0:
		s.Decision.Source, s.Decision.Confidence = r.Advice[0].Provider, r.Advice[0].Confidence
	}

	seen := observation{Status: blocked, Error: cmp.Or(r.Reason, r.Text())}
	switch {
	case r.Verdict == host.Review:
		s.ExecutionStatus = approvalRequired
		return seen
	case r.Verdict == host.Allow && r.Outcome == host.Executed:
		seen = observation{Status: success, Output: r.Text()}
	case r.Verdict == host.Allow:
		seen = observation{Status: toolError, Error: r.Text()}
	}
	shown := seen
	if s.Proposal.Tool == "read_file" && seen.Status == success {
		shown.Output = redacted
	}
	if s.ExecutionStatus, s.Observation, s.Error = seen.Status, &shown, seen.Error; r.Outcome != "" {
		s.ToolResult = &toolResult{seen.Status, cmp.Or(shown.Output, shown.Error), metadata(r)}
		s.PolicyResult.NormalizedPath, _ = s.ToolResult.Metadata["path"].(string)
	}
	if r.Permit != nil {
		s.Permit = &permit{r.ID, s.Proposal.ActionID, s.Proposal.Tool, host.Allow, true, s.Decision.Source, r.Digest, r.Permit.Issued.UTC(), r.Permit.Expires.UTC()}
	}
	return seen
}

func metadata(r host.Result) map[string]any {
	var result struct {
		Meta struct {
			Sandbox map[string]any `json:"tollgate/sandbox"`
		} `json:"_meta"`
	}
	_ = json.Unmarshal(r.JSON, &result) // another server's result has none
	return result.Meta.Sandbox
}
