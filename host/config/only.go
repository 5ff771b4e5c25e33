package config

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// Only returns the config of a gateway for one of c's servers, whose tools then keep their own names.
// It has the same state as c, and only the rules that concern that server.
func (c *Config) Only(name string) (*Config, error) {
	var names []string
	for _, server := range c.Servers {
		if names = append(names, server.Name); server.Name == name {
			only, alone := *c, *server
			alone.Prefix = ""
			only.Servers = []*Server{&alone}
			only.Rules = nil
			for _, r := range c.Rules {
				if len(r.Servers) == 0 || slices.Contains(r.Servers, name) || slices.Contains(r.Servers, OwnServer) {
					only.Rules = append(only.Rules, r)
				} else {
					only.Elsewhere = append(only.Elsewhere, r)
				}
			}
			return &only, nil
		}
	}
	return nil, Position{File: c.Path}.Errorf("there is no server %q: %s", name, tomlfile.Suggest(name, names))
}
