package host

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/builtin"
	"github.com/tollgate-mcp/tollgate/host/config"
)

// ownTools returns the gateway's own tools. Only their Run may look into g, which is not yet filled in.
func (g *Gateway) ownTools() builtin.Server {
	return slices.Concat[builtin.Server](
		g.epochTools(),
		g.policyTools(),
	)
}

// AddOwnTools lets a command that runs no calls see the gateway's own tools in cfg, as a gateway would.
func AddOwnTools(cfg *config.Config) { cfg.AddOwn(new(Gateway).ownTools()) }
