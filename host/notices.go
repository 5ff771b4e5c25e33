package host

import (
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
