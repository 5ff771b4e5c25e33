package host

import (
	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// keepLog puts the config's [audit] in force.
func (g *Gateway) keepLog(cfg config.Audit) {
	if err := cfg.Unset.Err(); err != nil {
		g.log.Error("no checkpoint can be posted", "cause", err)
	}
	g.ledger.Keep(ledger.Keeping{
		Retain: cfg.Retain,
		Signed: func(c audit.Checkpoint) {
			if cfg.Post != "" {
				g.witness.Tell(cfg.Post, c.Note)
			}
		},
		Failed: func(err error) { g.log.Error("the audit log needs attention", "cause", err) },
	})
}
