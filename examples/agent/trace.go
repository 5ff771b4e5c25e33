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
	Status         string `json:"status"`
	Rule           string `json:"rule"`
	Reason         string `json:"reason"`
	NormalizedPath string `json:"normalized_path"`
}

type decision struct {
	ActionID string `json:"action_id"`
	// ID is the gateway's. It names the request for a reviewer, and finds the call with its digest in the audit log.
	ID         string       `json:"id"`
	Outcome    host.Verdict `json:"outcome"`
	Confidence float64      `json:"confidence"`
	Reason     string       `json:"reason"`
	Source     string       `json:"source"`
}

// A permit only tells that the gateway minted and spent one, which never leaves it.
type permit struct {
	ApprovalSource string `json:"approval_source"`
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
	s.Decision = &decision{ActionID: s.Proposal.ActionID, ID: r.ID, Outcome: r.Verdict, Confidence: 1, Reason: r.Reason, Source: "policy"}
	advice := r.Advice
	if s.PolicyResult == nil {
		s.PolicyResult = &policyResult{Status: r.Verdict.String(), Rule: r.Rule, Reason: r.Reason}
		if r.Verdict == host.Allow || len(advice) > 0 {
			s.PolicyResult.Status = "pass"
		}
	} else {
		s.PolicyResult = new(*s.PolicyResult) // the step has waited, and the trace that said why is out
	}
	switch {
	case r.Code == "approved" || r.Code == "rejected":
		s.Decision.Source = "caller"
	case len(advice) > 0 && r.Code == "low_confidence":
		s.Decision.Source, s.Decision.Confidence = "confidence", advice[0].Confidence
	case len(advice) > 0:
		s.Decision.Source, s.Decision.Confidence = advice[0].Provider, advice[0].Confidence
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
		s.Permit, s.ToolResult = &permit{s.Decision.Source}, &toolResult{seen.Status, cmp.Or(shown.Output, shown.Error), metadata(r)}
		s.PolicyResult.NormalizedPath, _ = s.ToolResult.Metadata["path"].(string)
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
