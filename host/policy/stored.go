package policy

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// With returns s with the rules of another set, the stored policies of an edition, after its own.
func (s *Set) With(stored *Set, edition call.Edition) *Set {
	joined := *s
	if joined.Edition, joined.parts = edition, [2]*Set{s, stored}; len(stored.Rules) > 0 {
		joined.Rules, joined.Digest = slices.Concat(s.Rules, stored.Rules), call.DigestOf(s.Digest[:], stored.Digest[:])
	}
	return &joined
}

// Denying returns s as it is when the stored policies of an edition cannot be had: the one that is missing may forbid any call.
func (s *Set) Denying(cause error, edition call.Edition) *Set {
	denying := s.With(new(Set), edition)
	denying.Guards = slices.Concat([]Guard{{GatewayRule, call.CodeStoredPolicies, func(*call.Call) error { return cause }}}, s.Guards)
	denying.Fault = cause
	return denying
}

// decides reports whether a rule's vote can take the place of the default. Any other can only make the decision stricter.
func (p *Plan) decides(r *Rule) bool { return p.open || r == nil || r.Stored == "" }

// given returns the tokens that a vote gives.
func (v *Vote) given() []string {
	if v.rule.Stored == "" {
		return v.Tokens
	}
	tokens := make([]string, len(v.Tokens))
	for i, token := range v.Tokens {
		tokens[i] = call.StoredToken + token
	}
	return tokens
}

func isStored(token string) bool { return strings.HasPrefix(token, call.StoredToken) }

// plain returns tokens as their rules wrote them.
func plain(tokens []string) []string {
	if !slices.ContainsFunc(tokens, isStored) {
		return tokens
	}
	var all []string
	for _, token := range tokens {
		all = append(all, strings.TrimPrefix(token, call.StoredToken))
	}
	return sorted(all)
}

// view returns q with the tokens that r may see.
func (r *Rule) view(q *call.Question) *call.Question {
	if !slices.ContainsFunc(q.Tokens, isStored) {
		return q
	}
	seen := *q
	if seen.Tokens = plain(q.Tokens); r.Stored == "" {
		seen.Tokens = slices.DeleteFunc(slices.Clone(q.Tokens), isStored)
	}
	return &seen
}

// covers reports whether r answers for a token, so that the default need not.
func (p *Plan) covers(r *Rule, token string) bool {
	return (p.decides(r) || isStored(token)) && r.Triggered([]string{token}) != nil
}
