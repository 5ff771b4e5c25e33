package host

import (
	"context"
	"errors"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/web"
)

// ListenAndServe serves Streamable HTTP at /mcp to the config's principals, until ctx ends.
// The address is a port, which means loopback, or a host and port. Listening is called with the endpoint's URL.
func (g *Gateway) ListenAndServe(ctx context.Context, address string, listening func(url string)) error {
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
	listening(server.URL())
	return server.Serve(ctx, drainLimit)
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
