package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// DefaultTTL is how long an approval lives if neither rule nor policy says.
const DefaultTTL = 15 * time.Minute

// A Vote is what one rule said of one call.
type Vote struct {
	Rule    string
	Code    call.Code
	Monitor bool
	// Output holds the verdict and reason, also of a rule with no policy. Its JSON is the projection.
	wasm.Output
	// Trace is set only by Explain, for a rule with a plugin.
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
	return p.tally(q, p.poll(ctx, q, few[:0], false))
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

// tally lets deny beat review, and review beat allow. If no rule speaks, the default does, and so it does for a token that no rule covers.
func (p *Plan) tally(q *call.Question, votes []Vote) call.Decision {
	d := call.Decision{Verdict: call.Pass, RuleSet: p.set.Digest, Edition: p.set.Edition, Preview: q.Preview, Basis: p.basisOf(q, votes)}
	spoken := call.Pass    // the strictest vote that may take the place of the default
	rated := call.Pass + 1 // the verdict of the rule whose risk counts
	for i := range votes {
		vote := &votes[i]
		if vote.consult(&d); vote.Monitor {
			d.Monitored = append(d.Monitored, call.Monitored{Rule: vote.Rule, Verdict: vote.Verdict, Code: vote.Code})
			continue
		}
		if vote.Verdict < d.Verdict {
			d.Verdict, d.Rule, d.Code, d.Reason = vote.Verdict, vote.Rule, vote.Code, vote.reason()
		}
		if p.decides(vote.rule) {
			spoken = min(spoken, vote.Verdict)
		}
		if vote.Verdict == call.Review {
			d.Demands = append(d.Demands, vote.demand())
		}
		if d.Marks = vote.appendMarks(d.Marks); vote.Risk != nil && vote.Verdict < rated {
			d.Risk, rated = vote.Risk, vote.Verdict
		}
		if vote.JSON != nil {
			d.Projections = append(d.Projections, call.Projection{Rule: vote.Rule, JSON: vote.JSON})
		}
	}
	tokens := tokensOf(q, votes)
	d.Tokens, d.Uncovered = plain(tokens), plain(p.uncovered(q.Caller, tokens))
	if spoken == call.Pass || d.Uncovered != nil && p.set.Default < spoken {
		p.addDefault(&d)
	}
	if d.Verdict == call.Deny {
		d.Demands, d.Marks = nil, nil
	}
	if d.Verdict != call.Allow {
		d.Fallback = fallbackOf(d.Verdict, votes)
	}
	return d
}

// addDefault counts the default as one more vote.
func (p *Plan) addDefault(d *call.Decision) {
	verdict, reason := p.set.Default, noMatch[p.set.Default]
	if d.Uncovered != nil {
		reason = "no rule covers these tokens of the call: " + listTokens(d.Uncovered)
	}
	if verdict < d.Verdict {
		d.Verdict, d.Rule, d.Code, d.Reason = verdict, DefaultRule, call.CodeNoMatch, reason
	}
	if verdict == call.Review {
		d.Demands = append(d.Demands, call.Demand{Rule: DefaultRule, Reason: reason, Approvers: 1, TTL: DefaultTTL})
	}
}

var (
	noMatch = [...]string{
		call.Deny:   "no rule allows this call",
		call.Review: "no rule decides this call, so a person must",
		call.Allow:  "no rule forbids this call",
	}
	unexplained = [...]string{
		call.Deny:   "the rule forbids this call",
		call.Review: "the rule asks for a person's approval",
		call.Allow:  "the rule allows this call",
	}
)

func (v *Vote) reason() string {
	if v.Reason == "" && v.Triggered != nil {
		return unexplained[v.Verdict] + ", because of " + listTokens(v.Triggered)
	}
	return cmp.Or(v.Reason, unexplained[v.Verdict])
}

// demand joins the terms of the rule and of its policy, so that neither can loosen the other's.
func (v *Vote) demand() call.Demand {
	terms := v.rule.Review
	demand := call.Demand{
		Rule: v.Rule, Digest: v.rule.Digest, Reason: v.reason(),
		Approvers: max(1, terms.Approvers, v.Approvers),
		TTL:       cmp.Or(min(terms.TTL, v.TTL), terms.TTL, v.TTL, DefaultTTL),
		Self:      terms.Self, NeedsReason: terms.NeedsReason, Passkey: terms.Passkey, Grant: terms.Grant,
	}
	if terms.Role != "" {
		demand.Roles = append(demand.Roles, terms.Role)
	}
	if v.Role != "" && v.Role != terms.Role {
		demand.Roles = append(demand.Roles, v.Role)
	}
	return demand
}
