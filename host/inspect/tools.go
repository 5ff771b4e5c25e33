package inspect

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// A toolCheck holds the arguments and scopes that a config names up to the real tools and callers.
type toolCheck struct {
	rules    *policy.Set
	targets  []*call.Target
	silent   []string // the servers whose tools are not known
	callers  []*call.Caller
	problems tomlfile.Errors
}

func (c toolCheck) run(cfg *config.Config) tomlfile.Errors {
	c.scopes(cfg)
	for _, server := range c.rules.Servers {
		for _, tool := range server.Tools {
			target := c.find(server.Name, tool.Name, tool.At)
			if target == nil {
				continue
			}
			for _, field := range tool.Vary {
				if kind := c.declared(target, field.Pointer, field.At).Get("type").AsString(); kind != "" && kind != "string" {
					c.problems.Addf(field.At, "%s of tool %q has the type %s, and only a string may vary: remove it", field.Pointer, tool.Name, kind)
				}
			}
			if tool.Preview != nil {
				c.preview(target, tool.Preview)
			}
		}
	}
	for _, rule := range c.rules.Rules {
		c.arguments(rule)
		if rule.Limit != nil {
			c.limit(rule)
		}
	}
	return c.problems
}

// limit finds the tools whose calls a limit would all deny, for lack of its amount or its key.
func (c *toolCheck) limit(rule *policy.Rule) {
	for _, target := range c.targets {
		if target.Kind != call.KindTool || !rule.Covers(target) {
			continue
		}
		if strings.HasPrefix(rule.Limit.Per, "/") {
			c.declared(target, jsontext.Pointer(rule.Limit.Per), rule.At)
		}
		if sum := rule.Limit.Sum; sum != "" {
			if kind := c.declared(target, jsontext.Pointer(sum), rule.At).Get("type").AsString(); kind != "" && kind != "number" && kind != "integer" {
				c.problems.Addf(rule.At, "%s of tool %q has the type %s, and a limit adds up only numbers: count the calls instead", sum, target.Name, kind)
			}
		}
	}
}

func (c *toolCheck) find(server, name string, at config.Position) *call.Target {
	var names []string
	for _, target := range c.targets {
		if target.Kind == call.KindTool && target.Server == server {
			if names = append(names, target.Name); target.Name == name {
				return target
			}
		}
	}
	if !slices.Contains(c.silent, server) {
		c.problems.Addf(at, "server %q has no tool %q: %s", server, name, tomlfile.Suggest(name, names))
	}
	return nil
}

// declared returns the schema of an argument. Where a schema lists no properties, any name will do.
func (c *toolCheck) declared(tool *call.Target, pointer jsontext.Pointer, at config.Position) jsontree.Value {
	schema := tool.Definition.Get("inputSchema")
	for token := range pointer.Tokens() {
		if token == "*" {
			schema = schema.Get("items")
			continue
		}
		names := properties(schema)
		if schema = schema.Get("properties", token); !schema.Exists() && names != nil {
			c.problems.Addf(at, "tool %q declares no argument %s: %s", tool.Name, pointer, tomlfile.Suggest(token, names))
		}
	}
	return schema
}

func (c *toolCheck) preview(of *call.Target, p *config.Preview) {
	target := c.find(p.Server, p.Tool, p.At)
	if target == nil {
		return
	}
	for _, argument := range p.Arguments {
		c.declared(target, jsontext.Pointer("").AppendToken(argument.Name), p.At)
		c.declared(of, argument.From, p.At)
	}
	for required := range target.Definition.Get("inputSchema", "required").Children() {
		if name := required.AsString(); !slices.ContainsFunc(p.Arguments, func(a config.PreviewArgument) bool { return a.Name == name }) {
			c.problems.Addf(p.At, "tool %q requires the argument %q: add it to the preview's arguments", p.Tool, name)
		}
	}
	if !slices.ContainsFunc(c.callers, c.rules.Plan(target).MayAllow) {
		c.problems.Addf(p.At, "the rules never allow %q without a review, so every call to %q would be denied: allow the preview", p.Tool, of.Name)
	}
}
