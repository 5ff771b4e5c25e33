package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// A Rule is selectors, one decision or policy, and terms. An empty Servers, Principals or Tools selects all.
type Rule struct {
	Name string // unique in the config
	At   Position

	Servers, Principals []string
	Tools, Except       []Pattern

	Decision call.Verdict // counts only if Policy is nil
	Reason   string       // for Decision
	Policy   *PluginUse

	RequireScopes    []string
	Projection       *PluginUse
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
}

// Covers reports whether r selects a tool, given by the server's own name for it.
func (r *Rule) Covers(server, tool string) bool {
	return (len(r.Servers) == 0 || slices.Contains(r.Servers, server)) &&
		(len(r.Tools) == 0 || matchAny(r.Tools, tool)) &&
		!matchAny(r.Except, tool)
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
		[]string{"rule", r.Decision.String(), r.Reason, r.Review.Role},
		[]string{fmt.Sprint(r.Review.Approvers, r.Review.TTL, r.Monitor, r.OnCall, r.OnResult)},
		set(r.Servers), set(r.Principals), patternSet(r.Tools), patternSet(r.Except), set(r.RequireScopes),
		r.Policy.meaning(), r.Projection.meaning(),
	)
}

func patternSet(patterns []Pattern) []string {
	var all []string
	for _, p := range patterns {
		all = append(all, p.Text)
	}
	return set(all)
}
