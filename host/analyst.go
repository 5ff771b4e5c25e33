package host

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/review"
)

// analyse has the config's model, if there is one, write notes on a request that this process has opened.
func (g *Gateway) analyse(ctx context.Context, r review.Request) {
	model := g.analyst.Load()
	if model == nil {
		return
	}
	notes := model.Analyse(ctx, &r)
	if ctx.Err() != nil {
		return
	}
	if notes.Error != "" {
		g.log.Warn("the analyst's model failed, so the notes are rule-based", "id", r.ID, "cause", notes.Error)
	}
	if err := g.ledger.Annotate(ctx, r.ID, notes); err != nil && ctx.Err() == nil {
		g.log.Error("the analyst's notes could not be kept", "id", r.ID, "cause", err)
	}
}
