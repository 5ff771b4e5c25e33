package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// A Vote is what one rule said of one call.
type Vote struct {
	Rule    string
	Code    call.Code
	Monitor bool
	// Output holds the verdict and reason, also of a rule with no policy. Its JSON is the projection.
	wasm.Output
	// Trace is set only by a Poll that traces, for a rule with a plugin.
	Trace *wasm.Trace
	// Triggered holds the tokens that made the rule match.
	Triggered []string

	rule     *Rule // nil for the gateway's own votes
	fallback *call.Fallback
	charges  []call.Charge
	exceeded bool
}

// Judge decides a call.
func (p *Plan) Judge(ctx context.Context, q *call.Question) call.Decision {
	var few [4]Vote
	return p.tally(q, p.poll(ctx, q, slices.Grow(few[:0], len(p.rules)), false))
}

// poll collects the votes. It goes on after a denial, since the log wants every projection and monitored vote.
func (p *Plan) poll(ctx context.Context, q *call.Question, votes []Vote, explain bool) []Vote {
	for _, guard := range p.guards {
		if err := guard.Check(q.Call); err != nil {
			votes = append(votes, Vote{Rule: guard.Rule, Code: guard.Code, Output: wasm.Output{Verdict: call.Deny, Reason: err.Error()}})
		}
	}
	if p.askers > 1 {
		q = sharingFacts(q)
	}
	var clock clock
	votes = p.pass(ctx, &clock, q, votes, false, explain)
	if p.conditional {
		votes = p.pass(ctx, &clock, withTokens(q, tokensOf(q, votes)), votes, true, explain)
	}
	return votes
}

// pass collects the votes of the rules that wait for a token or a limit, or of those that do not.
func (p *Plan) pass(ctx context.Context, clock *clock, q *call.Question, votes []Vote, conditional, explain bool) []Vote {
	for _, rule := range p.rules {
		if rule.Conditional() != conditional || !rule.appliesTo(q.Caller) {
			continue
		}
		vote, q := newVote(rule, explain), rule.view(q)
		if vote.Triggered = rule.Triggered(q.Tokens); len(rule.Triggers) > 0 && vote.Triggered == nil {
			continue
		}
		if rule.Limit == nil || vote.weigh(q) {
			if err := errors.Join(vote.decide(ctx, clock, q), vote.project(ctx, clock, q), vote.checkFallback()); err != nil {
				vote.fail(err)
			}
		}
		votes = append(votes, vote)
	}
	return votes
}

func newVote(rule *Rule, explain bool) Vote {
	vote := Vote{Rule: rule.Name, Monitor: rule.Monitor, rule: rule}
	if explain && (rule.Judge != nil || rule.Projector != nil) {
		vote.Trace = new(wasm.Trace)
	}
	return vote
}

func (v *Vote) decide(ctx context.Context, clock *clock, q *call.Question) (err error) {
	switch rule, scope := v.rule, v.rule.missingScope(q.Caller); {
	case scope != "":
		v.Verdict, v.Code, v.Reason = call.Deny, call.CodeMissingScope, fmt.Sprintf("the caller lacks the scope %q", scope)
	case rule.Judge == nil:
		v.Verdict, v.Code, v.Reason = rule.Decision, call.CodeRule, rule.Reason
		if v.give(true); v.exceeded {
			v.Code, v.Reason = call.CodeOverLimit, cmp.Or(v.Reason, "the call would pass the limit of "+rule.Limit.String())
		}
	case rule.OnCall:
		v.Code = call.CodePolicy
		clock.run(ctx, rule, func(ctx context.Context) { v.Output, err = rule.Judge.Decide(ctx, q, v.Trace) })
		v.give(err == nil && v.Verdict != call.Pass)
		if v.Verdict == call.Allow && q.Kind == call.KindResource && !rule.SurelyCovers(q.Target) {
			v.Verdict = call.Pass
		}
	default:
		v.Verdict = call.Pass // it only screens results
	}
	return err
}

func (v *Vote) project(ctx context.Context, clock *clock, q *call.Question) (err error) {
	if v.rule.Projector == nil {
		return nil
	}
	var out wasm.Output
	clock.run(ctx, v.rule, func(ctx context.Context) { out, err = v.rule.Projector.Project(ctx, q, v.Trace) })
	v.JSON, v.Fuel = out.JSON, v.Fuel+out.Fuel
	return err
}

// fail turns the vote into a denial: the plugin that broke may be the one that forbids this call.
func (v *Vote) fail(err error) {
	v.Verdict, v.Code, v.Reason = call.Deny, call.CodePolicy, err.Error()
	if fault, ok := errors.AsType[*wasm.Fault](err); ok {
		v.Code, v.Reason = fault.Code, fault.Error()
	}
	if v.Code == call.CodeAwaitsPreview { // no decision is made on this vote: it only keeps the default from denying
		v.Verdict = call.Review
	}
}
