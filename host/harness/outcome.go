package harness

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// An outcome is a decision on a call or, for an input with a result, on that result.
type outcome struct {
	call.Decision
	votes []policy.Vote
	shown []byte // what the agent sees of the result
}

// judge puts an input through the plan. An error means that the rules cannot be set up for it.
func (s *subject) judge(ctx context.Context, in *input, trace bool) (o outcome, err error) {
	plan, err := s.plan(ctx, in)
	if err != nil {
		return o, err
	}
	if !in.Result.Exists() {
		o.Decision, o.votes = plan.Poll(ctx, &in.Question, trace)
	} else {
		screening := plan.Screen(ctx, in.Question, in.Result.Raw(), trace)
		o.Verdict, o.votes, o.shown = call.Allow, screening.Votes, screening.JSON
		if vote := screening.Withheld; vote != nil {
			o.Decision = call.Decision{Verdict: call.Deny, Rule: vote.Rule, Code: vote.Code, Reason: vote.Reason}
		}
		o.Marks = screening.Marks
	}
	// A plugin alone answers for itself: no default stands in for its pass, and no stock phrase for its reason.
	if s.rule != nil {
		vote := o.votes[0] // a guard's, if one objects
		o.Verdict, o.Rule, o.Code, o.Reason = vote.Verdict, vote.Rule, vote.Code, vote.Reason
		o.Tokens, o.Uncovered = vote.Tokens, nil
	}
	return o, nil
}

// refusal turns a fault of init into an outcome, so that a case can expect it.
func refusal(err error) (o outcome, ok bool) {
	fault, ok := errors.AsType[*wasm.Fault](err)
	if ok {
		o.Code, o.Reason = fault.Code, fault.Message
	}
	return o, ok
}

func (o *outcome) account() *policy.Account { return new(policy.NewAccount(o.Decision, o.votes)) }

func (o *outcome) roles() (roles []string) {
	for _, demand := range o.Demands {
		roles = append(roles, demand.Roles...)
	}
	return roles
}

// ttl is how long an approval would live or, if none is needed, the shortest lifetime that a policy which allows has named.
func (o *outcome) ttl() string {
	var lives []time.Duration
	for _, demand := range o.Demands {
		lives = append(lives, demand.TTL)
	}
	for _, vote := range o.votes {
		if o.Verdict >= call.Allow && vote.TTL > 0 && !vote.Monitor {
			lives = append(lives, vote.TTL)
		}
	}
	if lives == nil {
		return ""
	}
	return slices.Min(lives).String()
}

func (o *outcome) fuel() (total uint64) {
	for i := range o.votes {
		total += o.votes[i].Fuel
	}
	return total
}
