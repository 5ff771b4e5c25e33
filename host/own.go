package host

import (
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/owntools"
)

func (g *Gateway) ownTools() *owntools.Gateway {
	return &owntools.Gateway{Log: g.log, Tell: g.tellAt, Desk: func() govern.Desk {
		return govern.Desk{Ledger: g.ledger, Config: g.setup.Load().config, Engine: g.engine, Rules: g.gate.Rules()}
	}}
}
