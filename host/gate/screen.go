package gate

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// A screen stands between a server and the client for one call, and shows the rules all that comes back.
type screen struct {
	call.Listener // the client's

	ctx   context.Context
	gate  *Gate
	plan  *policy.Plan
	call  *call.Call
	id    string
	marks []call.Mark // that the call gives, whatever comes back
}

func (g *Gate) screen(ctx context.Context, plan *policy.Plan, c *call.Call, id string, marks []call.Mark, client call.Listener) *screen {
	return &screen{Listener: client, ctx: ctx, gate: g, plan: plan, call: c, id: id, marks: marks}
}

func (s *screen) idle() bool { return len(s.marks) == 0 && !s.plan.Screens(s.call.Caller) }

// Notify passes on what the rules leave of a progress or log message.
func (s *screen) Notify(method string, params jsontree.Value) {
	if masked, err := jsontree.Outline(s.show(path.Base(method), params.Raw()).JSON, 1); err == nil {
		s.Listener.Notify(method, masked)
	}
}

// Ask passes on what the rules leave of a server's request.
func (s *screen) Ask(ctx context.Context, method string, params jsontree.Value) call.Answer {
	if params.Exists() {
		var err error
		if params, err = jsontree.Outline(s.show(method, params.Raw()).JSON, 1); err != nil {
			return call.ErrorAnswer(call.Refused, "tollgate withheld this request from the client")
		}
	}
	return s.Listener.Ask(ctx, method, params)
}

// answer returns what the rules leave of the server's result or error.
func (s *screen) answer(sent call.Answer, outcome call.Outcome) call.Answer {
	if s.idle() {
		return sent
	}
	part := "result"
	if sent.Error {
		part = "error"
	}
	shown := s.show(part, sent.JSON)
	if vote := shown.Withheld; vote != nil {
		notice := call.Notice{Verdict: call.Deny, ID: s.id, Rule: vote.Rule, Reason: vote.Reason, Code: vote.Code, Outcome: outcome}
		return notice.Answer(s.call.Kind, fmt.Sprintf("This call did run, but tollgate withheld its %s (rule %q): %s. Do not repeat it to get the %[1]s; tell the user.",
			part, vote.Rule, strings.TrimSuffix(vote.Reason, ".")))
	}
	return call.Answer{JSON: shown.JSON, Error: sent.Error}
}

type screenVote struct {
	Rule    string       `json:"rule"`
	Verdict call.Verdict `json:"verdict"`
	Code    call.Code    `json:"code"`
	Masked  bool         `json:"masked,omitzero"`
	Monitor bool         `json:"monitor,omitzero"`
}

// show screens one thing, commits the marks that come with it, and records it if any rule had something to say.
func (s *screen) show(part string, sent []byte) policy.Screening {
	if s.idle() {
		return policy.Screening{JSON: sent}
	}
	// The call has run, so others may be waiting for its answer even if this caller has gone.
	ctx := context.WithoutCancel(s.ctx)
	shown := s.plan.Screen(ctx, call.Question{Call: s.call, Time: time.Now()}, sent, false)
	if err := s.gate.ledger.Mark(ctx, s.call, s.id, slices.Concat(s.marks, shown.Marks)); err != nil {
		s.gate.log.Error("what a server sent was withheld, because the caller could not be marked", "id", s.id, "cause", err)
		shown.JSON, shown.Withheld = nil, &policy.Vote{Rule: policy.GatewayRule, Code: call.CodeUnrecorded}
		shown.Withheld.Reason = fmt.Sprintf("the caller could not be marked: %v", err)
	}
	var votes []screenVote
	for _, vote := range shown.Votes {
		if vote.Verdict <= call.Review || vote.JSON != nil {
			votes = append(votes, screenVote{vote.Rule, vote.Verdict, vote.Code, vote.JSON != nil, vote.Monitor})
		}
	}
	if votes == nil {
		return shown
	}
	details := map[string]any{"call": s.id, "server": s.call.Server, "tool": s.call.Name, "part": part, "votes": votes}
	if err := s.gate.ledger.RecordFor(ctx, s.call.Caller, "screen", details); err != nil {
		s.gate.log.Error("a screening could not be recorded", "id", s.id, "cause", err)
	}
	return shown
}
