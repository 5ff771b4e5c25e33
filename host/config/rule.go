package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// A Rule is selectors, one decision or policy, and terms. An empty Servers or Principals selects all,
// and so does a rule with none of Tools, Resources and Prompts.
type Rule struct {
	Name string // unique in the config
	At   Position
	// Stored names the stored policy that the rule is part of, as path@version. It is empty for a rule of the file.
	Stored string

	Servers, Principals               []string
	Tools, Resources, Prompts, Except []Pattern
	Triggers                          []string
	Limit                             *Limit

	Decision call.Verdict // counts only if Policy is nil
	Reason   string       // for Decision
	Policy   *PluginUse

	// Tokens, with the policy's, tag the call. If Lasts is set they mark the caller for that long instead.
	Tokens []string
	Lasts  time.Duration

	Fallback         *call.Fallback
	RequireScopes    []string
	Projection       *PluginUse
	Provider         *Provider
	Review           Review
	Monitor          bool
	OnCall, OnResult bool

	Digest call.Digest // of what the rule does; its name, layout and line do not count
	Err    error       // if not nil, a variable is missing and the rule cannot judge a call
}

// Review is what a rule asks of an approval. A zero field is unset.
type Review struct {
	Role      string
	Approvers int
	TTL       time.Duration

	Self, NeedsReason, Passkey bool
	Grant                      *call.Grant
}

func (r Review) meaning() []string {
	terms := []string{r.Role, fmt.Sprint(r.Approvers, r.TTL, r.Self, r.NeedsReason, r.Passkey)}
	if r.Grant == nil {
		return terms
	}
	return slices.Concat(terms, []string{r.Grant.For.String()}, set(r.Grant.Same))
}

// Covers reports whether r votes on a target. Another spelling of a file counts, unless r can only allow.
func (r *Rule) Covers(t *call.Target) bool {
	if r.Policy == nil && r.Decision == call.Allow {
		return r.SurelyCovers(t)
	}
	return r.covers(t, Pattern.selectsOnAnyDisk, Pattern.Selects)
}

// SurelyCovers reports whether r selects a target whether or not its disk ignores letter case. Only then may r allow it.
func (r *Rule) SurelyCovers(t *call.Target) bool {
	return r.covers(t, Pattern.Selects, Pattern.selectsOnAnyDisk)
}

func (r *Rule) covers(t *call.Target, selects, excepts func(Pattern, *call.Target) bool) bool {
	return (len(r.Servers) == 0 || slices.Contains(r.Servers, t.Server)) &&
		(len(r.Tools)+len(r.Resources)+len(r.Prompts) == 0 || slices.ContainsFunc(r.Patterns(t.Kind), func(p Pattern) bool { return selects(p, t) })) &&
		!slices.ContainsFunc(r.Except, func(p Pattern) bool { return excepts(p, t) })
}

// Patterns returns the selector for a kind of target.
func (r *Rule) Patterns(kind string) []Pattern {
	switch kind {
	case call.KindTool:
		return r.Tools
	case call.KindPrompt:
		return r.Prompts
	}
	return r.Resources
}

// AppliesTo reports whether r selects a caller.
func (r *Rule) AppliesTo(principal string, groups []string) bool {
	return len(r.Principals) == 0 || slices.ContainsFunc(r.Principals, func(selector string) bool {
		if group, ok := strings.CutPrefix(selector, groupPrefix); ok {
			return slices.Contains(groups, group)
		}
		return selector == principal
	})
}

func (r *Rule) digest() call.Digest {
	return digest(
		[]string{"rule", r.Decision.String(), r.Reason}, r.Review.meaning(),
		[]string{fmt.Sprint(r.Monitor, r.OnCall, r.OnResult)},
		set(r.Servers), set(r.Principals), patternSet(r.Tools), patternSet(r.Resources), patternSet(r.Prompts), patternSet(r.Except), set(r.RequireScopes),
		r.Policy.meaning(), r.Projection.meaning(), r.Provider.meaning(),
		r.Triggers, r.Tokens, []string{r.Lasts.String(), r.Limit.String(), string(call.Marshal(r.Fallback))},
	)
}

func patternSet(patterns []Pattern) []string {
	var all []string
	for _, p := range patterns {
		all = append(all, p.Text)
	}
	return set(all)
}
