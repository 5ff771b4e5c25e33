// Package policy turns rules into a decision, with no I/O of its own.
// Every matching rule votes and the strictest vote wins; a rule that fails votes deny.
package policy

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/schema"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// The names under which the gateway itself votes. No configured rule may take them.
const (
	DefaultRule    = "default"
	GatewayRule    = "tollgate"
	ProtectionRule = "self-protection"
)

// A Set is the rules in force. It does not change.
type Set struct {
	Default call.Verdict
	Rules   []*Rule
	Guards  []Guard
	Servers []*config.Server // for their tools' tables
	Digest  call.Digest

	Open    config.Openings // to stored rules
	Edition call.Edition
	// Fault, if set, says why the stored rules are missing and every call is denied.
	Fault error
	parts [2]*Set // those that it was joined from, which keep the modules loaded
}

// A Rule is a configured rule with its plugins loaded.
type Rule struct {
	*config.Rule
	Judge, Projector *wasm.Plugin
	// Digest covers the rule and its modules.
	Digest call.Digest
}

// A Guard is a check in native code that denies a call whatever the rules say.
type Guard struct {
	Rule  string
	Code  call.Code
	Check func(*call.Call) error
}

// A Plan is the part of a Set that concerns one target, so that other rules cost its calls nothing.
type Plan struct {
	set    *Set
	rules  []*Rule
	guards []Guard

	open, conditional, readsMarks bool
	askers                        int // the rules whose plugins may ask for facts
	// Profile is the target's table in the config, or nil.
	Profile *config.Tool
}

// Plan selects the rules for a target, and adds guards of its own.
func (s *Set) Plan(target *call.Target, guards ...Guard) *Plan {
	checkCase := schema.CheckCase(target.Definition.Get("inputSchema"))
	oneReading := Guard{GatewayRule, call.CodeAmbiguousKey, func(c *call.Call) error { return checkCase(c.Input()) }}
	p := &Plan{set: s, open: s.Open.Cover(target), guards: slices.Concat(s.Guards, []Guard{oneReading}, guards)}
	if p.Profile = s.profile(target); p.Profile != nil {
		p.guards = append(p.guards, Guard{GatewayRule, call.CodeInvalidArguments, p.checkFree})
	}
	for _, rule := range s.Rules {
		if rule.Covers(target) {
			if p.rules = append(p.rules, rule); rule.Judge.MayAsk() || rule.Projector.MayAsk() {
				p.askers++
			}
		}
	}
	p.conditional, p.readsMarks = slices.ContainsFunc(p.rules, (*Rule).Conditional), slices.ContainsFunc(p.rules, (*Rule).readsMarks)
	return p
}

func (r *Rule) appliesTo(caller *call.Caller) bool {
	return r.AppliesTo(caller.Principal, caller.Groups)
}

func (r *Rule) missingScope(caller *call.Caller) string {
	for _, scope := range r.RequireScopes {
		if !slices.Contains(caller.Scopes, scope) {
			return scope
		}
	}
	return ""
}

// RuleNames returns the rules that match this caller's calls.
func (p *Plan) RuleNames(caller *call.Caller) (names []string) {
	for _, rule := range p.rules {
		if rule.appliesTo(caller) {
			names = append(names, rule.Name)
		}
	}
	return names
}
