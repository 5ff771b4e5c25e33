package loader

import (
	"errors"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/login"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/sandbox"
)

// Servers returns how to start each of the configured servers. Own gives the protected files, which a reload may change.
func Servers(servers []*config.Server, own func() *protect.Set, logins *login.Keeper) (specs []upstream.Spec, err error) {
	for _, server := range servers {
		err = errors.Join(err, server.Err)
		spec := upstream.Spec{Server: server, Transport: func(principal string) http.RoundTripper {
			return logins.Transport(login.Account{Server: server, Principal: principal})
		}}
		if server.Sandbox != "" {
			spec.Builtin = func() (upstream.Server, error) { return sandbox.Open(server.Sandbox, own) }
		} else if server.Embedded {
			spec.Builtin = func() (upstream.Server, error) {
				if server.Functions == nil {
					return nil, config.ErrNotEmbedded
				}
				return server.Functions, nil
			}
		}
		specs = append(specs, spec)
	}
	return specs, err
}
