package inspect

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/owntools"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// nearly returns the known name that is at most two letters from this one, or "". Only such a slip is a problem,
// since a plugin may read any scope, and a server may take an argument that it does not declare.
func nearly(name string, known []string) string {
	if meant := tomlfile.Closest(name, known); levenshtein.Distance(strings.ToLower(name), strings.ToLower(meant), nil) <= 2 {
		return meant
	}
	return ""
}

// scopes finds a scope that is spelt in one way where it is held, and in another where it is required.
func (c *toolCheck) scopes(cfg *config.Config) {
	required, held := owntools.Scopes(), []string(nil)
	for _, caller := range c.callers {
		held = append(held, caller.Scopes...)
	}
	for _, rule := range cfg.Rules {
		required = append(required, rule.RequireScopes...)
		for _, scope := range rule.RequireScopes {
			meant := nearly(scope, slices.DeleteFunc(slices.Clone(held), func(s string) bool { return slices.Contains(rule.RequireScopes, s) }))
			if meant != "" && !slices.Contains(held, scope) && rule.Name != config.OwnServer {
				c.problems.Addf(rule.At, "no caller has the scope %q that rule %q requires: did you mean %q?", scope, rule.Name, meant)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Principals)) {
		for _, scope := range cfg.Principals[name].Scopes {
			inSettings := func(r *config.Rule) bool {
				return r.Policy != nil && bytes.Contains(r.Policy.Settings, call.Marshal(scope))
			}
			if meant := nearly(scope, required); meant != "" && !slices.Contains(required, scope) && !slices.ContainsFunc(cfg.Rules, inSettings) {
				c.problems.Addf(config.Position{File: cfg.Path}, "no rule or tool asks for the scope %q of principal %q: did you mean %q?", scope, name, meant)
			}
		}
	}
}

// arguments finds a pointer in a standard policy's settings that misses an argument by a slip. A guard would leave that one unchecked.
func (c *toolCheck) arguments(rule *policy.Rule) {
	if rule.Policy == nil || !rule.Policy.Standard || slices.ContainsFunc(c.silent, func(s string) bool { return len(rule.Servers) == 0 || slices.Contains(rule.Servers, s) }) {
		return
	}
	var declared []string
	for _, target := range c.targets {
		if target.Kind == call.KindTool && rule.Covers(target) {
			declared = append(declared, properties(target.Definition.Get("inputSchema"))...)
		}
	}
	settings, _ := jsontree.Parse(rule.Policy.Settings) // the rule has loaded
	named := argumentsIn(settings, false)
	others := slices.DeleteFunc(slices.Clone(declared), func(name string) bool { return slices.Contains(named, name) })
	for _, name := range slices.Compact(slices.Sorted(slices.Values(named))) {
		if meant := nearly(name, others); meant != "" && !slices.Contains(declared, name) {
			c.problems.Addf(rule.Policy.SettingsAt, "no tool of rule %q declares the argument /%s: did you mean /%s?", rule.Name, name, meant)
		}
	}
}

// argumentsIn returns the arguments at which the pointers in a standard policy's settings start.
func argumentsIn(setting jsontree.Value, isPointer bool) (names []string) {
	if isPointer && setting.Kind() == jsontree.String {
		for first := range jsontext.Pointer(setting.AsString()).Tokens() {
			return []string{first}
		}
	}
	for child := range setting.Children() {
		if setting.Kind() == jsontree.Object {
			isPointer = slices.Contains([]string{"argument", "arguments", "target", "confirmation", "per_item"}, child.Key().AsString())
		}
		names = append(names, argumentsIn(child, isPointer)...)
	}
	return names
}

func properties(schema jsontree.Value) (names []string) {
	for property := range schema.Get("properties").Children() {
		names = append(names, property.Key().AsString())
	}
	return names
}
