package policy

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// This file says what the rules could do with a call, without running one.

// Hidden reports whether every call by this caller would be denied, whatever its arguments.
func (p *Plan) Hidden(caller *call.Caller) bool {
	mayRun := p.set.Default != call.Deny || p.open && p.set.Fault != nil // so that the call is told of the fault
	for _, rule := range p.rules {
		switch {
		case rule.Monitor || !rule.appliesTo(caller):
		case rule.missingScope(caller) != "" && !rule.Conditional() || rule.always(call.Deny):
			return true
		case p.decides(rule) && (rule.mayVote(call.Allow) || rule.mayVote(call.Review)):
			mayRun = true
		}
	}
	return !mayRun
}

// always reports whether the rule casts this vote on every call that it selects.
func (r *Rule) always(verdict call.Verdict) bool {
	return r.Judge == nil && r.Decision == verdict && !r.Conditional()
}

func (r *Rule) mayVote(verdict call.Verdict) bool {
	return r.Judge == nil && r.Decision == verdict || r.Judge != nil && r.OnCall && r.Judge.MayVote(verdict)
}

// MayHold reports whether the rules could send any call by this caller to review.
func (s *Set) MayHold(caller *call.Caller) bool {
	return s.Default == call.Review || slices.ContainsFunc(s.Rules, func(r *Rule) bool {
		return !r.Monitor && r.appliesTo(caller) && r.missingScope(caller) == "" && r.mayVote(call.Review)
	})
}

// MayAllow reports whether some call by this caller could run without a review.
func (p *Plan) MayAllow(caller *call.Caller) bool {
	counts := func(r *Rule) bool { return !r.Monitor && r.appliesTo(caller) }
	return !p.Hidden(caller) &&
		!slices.ContainsFunc(p.rules, func(r *Rule) bool { return counts(r) && r.always(call.Review) }) &&
		(p.set.Default == call.Allow || slices.ContainsFunc(p.rules, func(r *Rule) bool { return counts(r) && p.decides(r) && r.mayVote(call.Allow) }))
}
