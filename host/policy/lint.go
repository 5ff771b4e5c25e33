package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// Lint finds rules that cannot do what they say, given the real tools and all callers.
// A rule that covers one of the silent servers, whose tools are not known, is given the benefit of the doubt.
func (s *Set) Lint(targets []*call.Target, silent []string, callers []*call.Caller) (problems tomlfile.Errors) {
	rules := slices.Clone(s.Rules)
	for _, opening := range s.Open {
		rules = append(rules, &Rule{Rule: opening})
	}
	for _, rule := range rules {
		onServer := func(name string) bool { return len(rule.Servers) == 0 || slices.Contains(rule.Servers, name) }
		if rule.Name == GatewayRule || slices.ContainsFunc(silent, onServer) {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(targets), func(t *call.Target) bool { return !onServer(t.Server) })
		// Resources need not be listed, so nothing can be said of a rule for a server that has some.
		open := slices.ContainsFunc(own, func(t *call.Target) bool { return t.Kind == call.KindResource || t.Kind == call.KindTemplate })
		known := len(problems)
		for _, selector := range []struct {
			kind     string
			patterns []config.Pattern
		}{{call.KindTool, rule.Tools}, {call.KindPrompt, rule.Prompts}, {call.KindResource, rule.Resources}, {"", rule.Except}} {
			for _, pattern := range selector.patterns {
				ofKind := slices.DeleteFunc(slices.Clone(own), func(t *call.Target) bool { return selector.kind != "" && t.Kind != selector.kind })
				unlisted := open && (selector.kind == call.KindResource || selector.kind == "" && strings.ContainsAny(pattern.Text, ":/"))
				if !unlisted && !slices.ContainsFunc(ofKind, pattern.Selects) {
					kind := cmp.Or(selector.kind, call.KindTool)
					problems.Addf(pattern.At, "the pattern %q of rule %q matches no %s: %s", pattern.Text, rule.Name, kind, remedyFor(pattern, kind, targets, ofKind))
				}
			}
		}
		if len(problems) == known && !rule.Monitor && (len(rule.Resources) == 0 || slices.ContainsFunc(own, rule.Covers)) {
			if why := s.neverWins(rule, targets, callers); why != "" {
				problems.Addf(rule.At, "rule %q %s", rule.Name, why)
			}
		}
		if len(problems) == known {
			problems = append(problems, s.lintTriggers(rule, own)...)
		}
	}
	return problems
}

func remedyFor(pattern config.Pattern, kind string, all, own []*call.Target) string {
	for _, target := range all {
		if pattern.Selects(target) && target.Kind != kind {
			return fmt.Sprintf("it fits a %s, so move it to that selector", target.Kind)
		}
		if pattern.Selects(target) {
			return fmt.Sprintf("add %q, which has one, to the rule's `servers`", target.Server)
		}
		if pattern.Match(target.Server + "_" + target.Name) {
			return fmt.Sprintf("rules use the server's own names, so leave out %q", target.Server+"_")
		}
	}
	var names []string
	for _, target := range own {
		names = append(names, target.Name)
	}
	if len(names) == 0 {
		return fmt.Sprintf("its servers have no %ss, so remove it", kind)
	}
	return tomlfile.Suggest(pattern.Text, names)
}

// neverWins says why a rule covers no call, or why its allow is outvoted in every call that it covers.
func (s *Set) neverWins(rule *Rule, targets []*call.Target, callers []*call.Caller) string {
	why := "matches no call: widen its selectors, or remove it"
	for _, target := range targets {
		for _, caller := range callers {
			if !rule.Covers(target) || !rule.appliesTo(caller) {
				continue
			}
			winner := s.outvoting(rule, target, caller)
			switch {
			case winner == nil && s.allowsInVain(rule, target, caller):
				why = "allows nothing, because the config does not open its tools to stored rules: add them to `open` under [stored]"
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

// allowsInVain reports whether a stored rule's allow is all that could matter of it, on a target that is not open to it.
func (s *Set) allowsInVain(rule *Rule, target *call.Target, caller *call.Caller) bool {
	return rule.Stored != "" && !s.Open.Cover(target) &&
		(rule.always(call.Allow) && rule.Tokens == nil || rule.mayVote(call.Allow) && s.Plan(target).Hidden(caller))
}

// outvoting returns a rule that always keeps rule from allowing this caller's calls to target.
// A policy under a fixed review still has a use, since it may deny.
func (s *Set) outvoting(rule *Rule, target *call.Target, caller *call.Caller) *Rule {
	if !rule.mayVote(call.Allow) {
		return nil
	}
	for _, other := range s.Rules {
		if other.Monitor || other.Conditional() || !other.Covers(target) || !other.appliesTo(caller) {
			continue
		}
		if other.missingScope(caller) != "" || other.always(call.Deny) || other.always(call.Review) && rule.Judge == nil {
			return other
		}
	}
	return nil
}
