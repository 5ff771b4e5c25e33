package policy

import (
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// Lint finds rules that cannot do what they say, given the real tools and all callers.
// A rule that covers one of the silent servers, whose tools are not known, is given the benefit of the doubt.
func (s *Set) Lint(targets []*call.Target, silent []string, callers []*call.Caller) (problems tomlfile.Errors) {
	for _, rule := range s.Rules {
		onServer := func(name string) bool { return len(rule.Servers) == 0 || slices.Contains(rule.Servers, name) }
		if slices.ContainsFunc(silent, onServer) {
			continue
		}
		var names []string
		for _, target := range targets {
			if onServer(target.Server) {
				names = append(names, target.Name)
			}
		}
		known := len(problems)
		for _, pattern := range slices.Concat(rule.Tools, rule.Except) {
			if !slices.ContainsFunc(names, pattern.Match) {
				problems.Addf(pattern.At, "the pattern %q of rule %q matches no tool: %s", pattern.Text, rule.Name, remedyFor(pattern, targets, names))
			}
		}
		if len(problems) == known && !rule.Monitor {
			if why := s.neverWins(rule, targets, callers); why != "" {
				problems.Addf(rule.At, "rule %q %s", rule.Name, why)
			}
		}
	}
	return problems
}

func remedyFor(pattern config.Pattern, targets []*call.Target, names []string) string {
	for _, target := range targets {
		if pattern.Match(target.Name) {
			return fmt.Sprintf("add %q, which has one, to the rule's `servers`", target.Server)
		}
		if pattern.Match(target.Server + "_" + target.Name) {
			return fmt.Sprintf("rules use the server's own names, so leave out %q", target.Server+"_")
		}
	}
	if len(names) == 0 {
		return "its servers have no tools, so remove it"
	}
	return tomlfile.Suggest(pattern.Text, names)
}

// neverWins says why a rule covers no call, or why its allow is outvoted in every call that it covers.
func (s *Set) neverWins(rule *Rule, targets []*call.Target, callers []*call.Caller) string {
	why := "matches no call: widen its selectors, or remove it"
	for _, target := range targets {
		for _, caller := range callers {
			if !rule.Covers(target.Server, target.Name) || !rule.appliesTo(caller) {
				continue
			}
			winner := s.outvoting(rule, target, caller)
			switch {
			case winner == nil:
				return ""
			case winner.missingScope(caller) != "":
				why = fmt.Sprintf("can never allow a call, because no caller has the scope %q that rule %q requires: add it to a principal's `scopes`",
					winner.missingScope(caller), winner.Name)
			default:
				why = fmt.Sprintf("can never allow a call, because rule %q (line %d) also matches and %s beats allow: add these tools to that rule's `except`",
					winner.Name, winner.At.Line, winner.Decision)
			}
		}
	}
	return why
}

// outvoting returns a rule that always keeps rule from allowing this caller's calls to target.
// A policy under a fixed review still has a use, since it may deny.
func (s *Set) outvoting(rule *Rule, target *call.Target, caller *call.Caller) *Rule {
	if !rule.mayVote(call.Allow) {
		return nil
	}
	for _, other := range s.Rules {
		if other.Monitor || !other.Covers(target.Server, target.Name) || !other.appliesTo(caller) {
			continue
		}
		if other.missingScope(caller) != "" || other.always(call.Deny) || other.always(call.Review) && rule.always(call.Allow) {
			return other
		}
	}
	return nil
}
