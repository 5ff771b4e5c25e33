package loader

import (
	"errors"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/sandbox"
)

// transport keeps enough connections for calls that run side by side. Go's default is two for each host.
var transport = func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 1024, 256
	return t
}()

// Servers returns how to start each of the configured servers. Own gives the protected files, which a reload may change.
func Servers(servers []*config.Server, own func() *protect.Set) (specs []upstream.Spec, err error) {
	for _, server := range servers {
		err = errors.Join(err, server.Err)
		spec := upstream.Spec{Server: server, Transport: func(string) http.RoundTripper { return transport }}
		if server.Sandbox != "" {
			spec.Builtin = func() (upstream.Server, error) { return sandbox.Open(server.Sandbox, own) }
		}
		specs = append(specs, spec)
	}
	return specs, err
}

// Caller returns the named principal with its configured scopes and groups.
func Caller(cfg *config.Config, name string) *call.Caller {
	principal := cfg.Principals[name]
	return call.NewCaller(name, principal.Scopes, principal.Groups, "")
}
