package web

import (
	"cmp"
	"net"
	"net/http"
	"strconv"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
)

const reviewerChallenge = `Bearer realm="tollgate reviewers"`

// door is the server as the console sees it.
type door struct{ *Server }

func (d door) Config() *config.Config { return d.site.Load().Config }

func (d door) Admit(w http.ResponseWriter, req *http.Request) (identity.Credential, bool) {
	var credential identity.Credential
	site, refusal := d.site.Load(), notBearer
	if token, ok := bearer(req); ok {
		credential, refusal = site.directory.Credential(req.Context(), site.Config, token)
	}
	if refusal != nil {
		d.TurnAway(w, req, refusal)
	}
	return credential, refusal == nil
}

func (d door) TurnAway(w http.ResponseWriter, req *http.Request, refusal *identity.Refusal) {
	d.turnAway(w, req, reviewerChallenge, refusal)
}

// Origin prefers the name localhost to its address, since a passkey belongs to a domain.
func (d door) Origin(req *http.Request) string {
	u := *d.site.Load().resource(req)
	if host := u.Hostname(); u.Scheme == "http" && (host == "127.0.0.1" || host == "::1") {
		u.Host = net.JoinHostPort("localhost", cmp.Or(u.Port(), "80"))
	}
	return config.Origin(&u)
}

// LocalOrigin returns where a browser on this machine finds the console.
func (s *Server) LocalOrigin() string {
	return s.site.Load().scheme() + "://localhost:" + strconv.Itoa(s.address.Port)
}

// Link returns a sign-in link to the console, for a browser on this machine.
func (s *Server) Link(credential identity.Credential) (string, error) {
	link, err := s.console.NewLink(s.LocalOrigin(), credential)
	return link.URL, err
}
