package host

import (
	"context"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/web"
)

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
