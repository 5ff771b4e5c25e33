package config

import (
	"errors"
	"maps"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/builtin"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// OwnServer has the gateway's own tools. A rule may name it, and no table in the config may.
const OwnServer = "tollgate"

// ErrNotEmbedded is why an embedded server does not run in any other program.
var ErrNotEmbedded = errors.New("it is embedded, and this program does not have its tools: run the one that does")

// Embed gives each server that is marked embedded its tools. One that is given none gets an Err, so that no gateway starts without them.
func (c *Config) Embed(servers map[string]builtin.Server) error {
	var errs tomlfile.Errors
	for _, s := range c.Servers {
		if s.Functions = servers[s.Name]; s.Embedded && s.Functions == nil {
			s.Err = s.At.Errorf("server %q cannot be served: %w", s.Name, ErrNotEmbedded)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if !slices.ContainsFunc(c.Servers, func(s *Server) bool { return s.Name == name && s.Embedded }) {
			errs.Addf(Position{File: c.Path}, "this program has tools for a server %q that the config lacks: add [servers.%s] with embedded = true", name, name)
		}
	}
	return errs.Err()
}

// AddOwn adds the gateway's own tools as a last server, if any caller could hold one of their scopes.
// Each scope gets a rule that allows its tools to those who hold it, so the file's rules can only tighten that.
func (c *Config) AddOwn(tools builtin.Server) {
	wanted, byScope := c.OIDC != nil, map[string][]Pattern{}
	for _, tool := range tools {
		byScope[tool.Scope] = append(byScope[tool.Scope], Pattern{Text: tool.Name})
		for _, principal := range c.Principals {
			wanted = wanted || slices.Contains(principal.Scopes, tool.Scope)
		}
	}
	if !wanted || len(tools) == 0 {
		return
	}
	at := Position{File: c.Path}
	c.Servers = append(c.Servers, &Server{
		Name: OwnServer, At: at, Dir: c.Dir, Embedded: true, Functions: tools, Shared: true, Idle: defaultIdle, Identity: digest([]string{"server", OwnServer}),
	})
	for _, scope := range slices.Sorted(maps.Keys(byScope)) {
		r := &Rule{
			Name: OwnServer, At: at, Servers: []string{OwnServer}, Tools: byScope[scope], RequireScopes: []string{scope}, Decision: call.Allow, OnCall: true,
		}
		r.Digest = r.digest()
		c.Rules = append(c.Rules, r)
	}
}
