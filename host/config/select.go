package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// Server returns the one with this name. The error gives the likely spelling.
func (c *Config) Server(name string) (*Server, error) {
	if i := slices.IndexFunc(c.Servers, func(s *Server) bool { return s.Name == name }); i >= 0 {
		return c.Servers[i], nil
	}
	return nil, fmt.Errorf("the config has no server %.100q: %s", name, tomlfile.Suggest(name, c.ServerNames()))
}

// ServerNames returns them in file order.
func (c *Config) ServerNames() (names []string) {
	for _, s := range c.Servers {
		names = append(names, s.Name)
	}
	return names
}

// PrincipalNames returns, in order, the callers that need no issuer.
func (c *Config) PrincipalNames() []string {
	names := append(slices.Collect(maps.Keys(c.Principals)), call.LocalPrincipal)
	if c.Anonymous {
		names = append(names, AnonymousPrincipal)
	}
	return set(names)
}

// CheckPrincipal refuses a name under which nobody could call.
func (c *Config) CheckPrincipal(name string) error {
	switch names, fromIssuer := c.PrincipalNames(), strings.HasPrefix(name, OIDCPrefix); {
	case fromIssuer && !c.FromIssuer(name):
		return fmt.Errorf("nobody can call as %.100q: that takes an [oidc] table in the config, and a subject after %q", name, OIDCPrefix)
	case !fromIssuer && !slices.Contains(names, name):
		return fmt.Errorf("the config has no principal %.100q: %s", name, tomlfile.Suggest(name, names))
	}
	return nil
}

// Only returns the config of a gateway for one of c's servers, whose tools then keep their own names.
// It has the same state as c, and only the rules that concern that server.
func (c *Config) Only(name string) (*Config, error) {
	server, err := c.Server(name)
	if err != nil {
		return nil, Position{File: c.Path}.Errorf("%w", err)
	}
	only, alone := *c, *server
	alone.Prefix, only.Servers, only.Rules = "", []*Server{&alone}, nil
	for _, r := range c.Rules {
		if len(r.Servers) == 0 || slices.Contains(r.Servers, name) || slices.Contains(r.Servers, OwnServer) {
			only.Rules = append(only.Rules, r)
		} else {
			only.Elsewhere = append(only.Elsewhere, r)
		}
	}
	return &only, nil
}

// WithRules returns a config that is c but for its rules.
func (c *Config) WithRules(rules ...[]*Rule) *Config {
	other := *c
	other.Rules = slices.Concat(rules...)
	return &other
}
