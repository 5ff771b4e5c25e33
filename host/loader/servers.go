package loader

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/sandbox"
)

// Servers returns how to start each of the configured servers. Own gives the protected files, which a reload may change.
func Servers(servers []*config.Server, own func() *protect.Set, log *slog.Logger) (specs []upstream.Spec, err error) {
	for _, server := range servers {
		err = errors.Join(err, server.Err)
		specs = append(specs, upstream.Spec{
			Name: server.Name, Prefix: server.Prefix, Identity: server.Identity,
			Open: func(ctx context.Context, events upstream.Events) (upstream.Server, error) {
				if server.Sandbox != "" {
					return sandbox.Open(server.Sandbox, own)
				}
				return upstream.StartChild(ctx, server, events, log)
			},
		})
	}
	return specs, err
}

// Caller returns the named principal with its configured scopes and groups.
func Caller(cfg *config.Config, name string) *call.Caller {
	principal := cfg.Principals[name]
	return call.NewCaller(name, principal.Scopes, principal.Groups, "")
}
