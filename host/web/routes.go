package web

import (
	"context"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/front"
	"github.com/tollgate-mcp/tollgate/host/identity"
)

// These add the routes of a program that embeds the gateway, before Serve.

// HandleAnyone adds a route that takes no token.
func (s *Server) HandleAnyone(pattern string, serve http.HandlerFunc) {
	s.routes.HandleFunc(pattern, serve)
}

// HandleCallers adds a route for principals, whose credential is good until valid ends.
func (s *Server) HandleCallers(pattern string, serve func(valid context.Context, w http.ResponseWriter, req *http.Request, principal func() *call.Caller)) {
	s.routes.HandleFunc(pattern, s.forCallers(func(valid context.Context, w http.ResponseWriter, req *http.Request, principal front.Principal) {
		console.AllowWait(w)
		serve(valid, patient{w}, req, principal)
	}))
}

// HandleReviewers adds a route for reviewers with a bearer token.
func (s *Server) HandleReviewers(pattern string, serve func(http.ResponseWriter, *http.Request, identity.Credential)) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
		if credential, ok := (door{s}).Admit(w, req); ok {
			delete(req.Header, "Authorization")
			console.AllowWait(w)
			serve(patient{w}, req, credential)
		}
	})
}

// A patient response may wait for a tool or a person, and still gives its reader only so long for each write.
type patient struct{ http.ResponseWriter }

func (p patient) Write(text []byte) (int, error) {
	_ = http.NewResponseController(p.ResponseWriter).SetWriteDeadline(time.Now().Add(exchangeLimit))
	return p.ResponseWriter.Write(text)
}

// Unwrap is for [http.ResponseController].
func (p patient) Unwrap() http.ResponseWriter { return p.ResponseWriter }
