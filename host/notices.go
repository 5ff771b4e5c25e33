package host

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/notify"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// tell sends notice of a request that this process has opened.
func (g *Gateway) tell(r review.Request) { g.tellAt("/#/requests/"+r.ID, r) }

func (g *Gateway) tellAt(page string, r review.Request) {
	var link string
	if public := g.setup.Load().config.HTTP.URL; public != nil {
		link = config.Origin(public) + page
	} else if server := g.web.Load(); server != nil {
		link = server.LocalOrigin() + page
	}
	g.notifier.Tell(notify.About(&r, link))
}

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
