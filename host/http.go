package host

import (
	"context"
	"errors"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/web"
)

// ListenAndServe serves Streamable HTTP at /mcp to the config's principals, with the REST API, the console and any routes, until ctx ends.
// The address is a port, which means loopback, or a host and port. Listening is called with the endpoint's URL.
func (g *Gateway) ListenAndServe(ctx context.Context, address string, listening func(url string), routes ...Route) error {
	return g.serveHTTP(ctx, address, g.gate, func(server *web.Server) {
		for _, route := range routes {
			route.mount(g, server)
		}
		listening(server.URL())
	})
}

// ServeConsole serves only the console and the reviewers' API, on a port of loopback ("0" for a free one), until ctx ends.
// It is for a gateway whose client is on stdio. Listening is called with the console's address.
func (g *Gateway) ServeConsole(ctx context.Context, port string, listening func(url string)) error {
	return g.serveHTTP(ctx, "127.0.0.1:"+port, nil, func(server *web.Server) { listening(server.LocalOrigin()) })
}

func (g *Gateway) serveHTTP(ctx context.Context, address string, calls *gate.Gate, listening func(*web.Server)) error {
	select {
	case <-g.loaded:
	case <-ctx.Done():
		return nil
	}
	server, err := g.listen(address, calls)
	if err != nil {
		return err
	}
	defer g.web.Store(nil)
	listening(server)
	return server.Serve(ctx, g.Ready, drainLimit)
}

func (g *Gateway) listen(address string, calls *gate.Gate) (*web.Server, error) {
	g.reloading.Lock()
	defer g.reloading.Unlock()
	if g.loadErr != nil {
		return nil, g.loadErr
	}
	if g.web.Load() != nil {
		return nil, errors.New("this gateway already serves HTTP")
	}
	server, err := web.Listen(address, g.setup.Load().config, calls, g.ledger, g.log)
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
