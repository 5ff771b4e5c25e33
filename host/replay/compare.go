package replay

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
)

// Replacing prepares a replay under next, as if that had taken the place of the config that recorded:
// it gets the same store and own files, and o learns which servers and principals differ.
func (o *Options) Replacing(current, next *config.Config) {
	next.Storage, next.Protect = current.Storage, append(next.Protect, current.Path)
	for _, server := range current.Servers {
		if !slices.ContainsFunc(next.Servers, func(s *config.Server) bool { return s.Name == server.Name }) {
			o.Gone = append(o.Gone, server.Name)
		}
	}
	o.Callers = map[string]*call.Caller{}
	for _, cfg := range []*config.Config{current, next} {
		for name := range cfg.Principals {
			was, is := current.Principals[name], next.Principals[name]
			if !slices.Equal(was.Scopes, is.Scopes) || !slices.Equal(was.Groups, is.Groups) {
				o.Callers[name] = call.NewCaller(name, is.Scopes, is.Groups, "")
			}
		}
	}
}
