package host

import (
	"context"
	"errors"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/web"
)

// ListenAndServe serves Streamable HTTP at /mcp to the config's principals, with the REST API, the console and any routes, until ctx ends.
// The address is a port, which means loopback, or a host and port. Listening is called with the endpoint's URL.
func (g *Gateway) ListenAndServe(ctx context.Context, address string, listening func(url string), routes ...Route) error {
	select {
	case <-g.loaded:
	case <-ctx.Done():
		return nil
	}
	server, err := g.listen(address)
	if err != nil {
		return err
	}
	defer g.web.Store(nil)
	for _, route := range routes {
		route.mount(g, server)
	}
	listening(server.URL())
	return server.Serve(ctx, g.Ready, drainLimit)
}

func (g *Gateway) listen(address string) (*web.Server, error) {
	g.reloading.Lock()
	defer g.reloading.Unlock()
	if g.loadErr != nil {
		return nil, g.loadErr
	}
	if g.web.Load() != nil {
		return nil, errors.New("this gateway already serves HTTP")
	}
	server, err := web.Listen(address, g.setup.Load().config, g.gate, g.ledger, g.log)
	g.web.Store(server)
	return server, err
}

// prepareHTTP returns what puts a config in force over HTTP, or why it may not be.
func (g *Gateway) prepareHTTP(cfg *config.Config) (commit func(), err error) {
	if server := g.web.Load(); server != nil {
		return server.Prepare(cfg)
	}
	return nil, nil
}

// A Route is a program's own addition to [Gateway.ListenAndServe], behind the same TLS and the same checks of Host and Origin.
// Its pattern is an [http.ServeMux]'s, and like one it panics if it conflicts with another.
type Route struct{ mount func(*Gateway, *web.Server) }

// ForAnyone returns a route that takes no token.
func ForAnyone(pattern string, serve http.HandlerFunc) Route {
	return Route{func(_ *Gateway, s *web.Server) { s.HandleAnyone(pattern, serve) }}
}

// ForCallers returns a route that admits only principals, each within its quota. Serve never sees the token.
func ForCallers(pattern string, serve func(http.ResponseWriter, *http.Request, *Caller)) Route {
	return Route{func(g *Gateway, s *web.Server) {
		s.HandleCallers(pattern, func(valid context.Context, w http.ResponseWriter, req *http.Request, principal func() *call.Caller) {
			serve(w, req, &Caller{g, principal().Principal, principal, valid})
		})
	}}
}

// ForReviewers returns a route that admits only a reviewer's bearer token. Serve never sees the token.
func ForReviewers(pattern string, serve func(http.ResponseWriter, *http.Request, *Reviewer)) Route {
	return Route{func(g *Gateway, s *web.Server) {
		s.HandleReviewers(pattern, func(w http.ResponseWriter, req *http.Request, credential identity.Credential) {
			serve(w, req, &Reviewer{g, credential})
		})
	}}
}
