package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

// route keeps out what a web page can send through its visitor's browser, whatever the path.
func (s *Server) route(w http.ResponseWriter, req *http.Request) {
	site, origins := s.site.Load(), req.Header["Origin"]
	switch {
	case !s.address.answersTo(req.Host, site.HTTP.Hosts):
		refuse(w, req, http.StatusForbidden, "tollgate does not know itself by this Host: add the name to url or hosts under [http]")
		return
	case len(origins) == 1 && slices.Contains(site.HTTP.Origins, origins[0]):
		if allowCrossOrigin(w, req, origins[0]) {
			return
		}
	case len(origins) > 1 || len(origins) == 1 && !site.isOwnOrigin(req, origins[0]):
		refuse(w, req, http.StatusForbidden, "pages of this Origin may not use tollgate: add it to origins under [http]")
		return
	}
	s.routes.ServeHTTP(w, req)
}

func (s *site) isOwnOrigin(req *http.Request, origin string) bool {
	return origin == config.Origin(s.addressed(req)) || s.HTTP.URL != nil && origin == config.Origin(s.HTTP.URL)
}

// addressed returns the endpoint's URL as this request's sender would write it.
func (s *site) addressed(req *http.Request) *url.URL {
	u := &url.URL{Scheme: s.scheme(), Host: req.Host, Path: endpointPath}
	if s.HTTP.TLSProxy {
		u.Scheme = "https"
	}
	return u
}

// allowCrossOrigin lets a listed origin read the response, and reports whether that answered the request.
// Cookies are never allowed, so such a page can do only what its own token can.
func allowCrossOrigin(w http.ResponseWriter, req *http.Request, origin string) (preflight bool) {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Vary", "Origin")
	if req.Method != http.MethodOptions {
		h.Set("Access-Control-Expose-Headers", rpc.HeaderSession+", WWW-Authenticate, Retry-After")
		return false
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	h.Set("Access-Control-Allow-Headers", req.Header.Get("Access-Control-Request-Headers")) // tools choose the names of Mcp-Param-*
	h.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}

func notFound(w http.ResponseWriter, req *http.Request) {
	refuse(w, req, http.StatusNotFound, "there is nothing here: MCP is at "+endpointPath)
}

// refuse also closes the connection, so that strangers hold none.
func refuse(w http.ResponseWriter, req *http.Request, status int, message string) {
	w.Header().Set("Connection", "close")
	writeError(w, req, status, message)
}

func writeError(w http.ResponseWriter, req *http.Request, status int, message string) {
	if strings.HasPrefix(req.URL.Path, console.Prefix) {
		console.Refuse(w, status, message)
		return
	}
	console.WriteJSON(w, status, rpc.Reply(nil, call.ErrorAnswer(call.InvalidRequest, message)).AppendTo(nil))
}
