package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/identity"
)

const metadataPath = "/.well-known/oauth-protected-resource"

var (
	notBearer = &identity.Refusal{Code: identity.NoToken, Reason: "send one header of the form Authorization: Bearer TOKEN"}
	forwarded = &identity.Refusal{Code: identity.NoToken, Reason: "a request that came through a proxy needs a token"}
)

// forCallers lets only principals through, each within its quota.
func (s *Server) forCallers(serve console.CallerHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		site := s.site.Load()
		pass, refusal := site.authenticate(req)
		if refusal != nil {
			s.turnAway(w, req, site.challenge(req, refusal), refusal)
			return
		}
		delete(req.Header, "Authorization")
		quota := s.quotas.of(pass.Caller().Principal)
		if !s.traffic.enter(w, req, quota, &site.HTTP) {
			return
		}
		defer s.traffic.leave(quota)
		valid := pass.Validity()
		if parent := req.Header["Traceparent"]; len(parent) == 1 {
			valid = call.WithTrace(valid, call.Trace{Parent: parent[0], State: strings.Join(req.Header["Tracestate"], ",")})
		}
		serve(valid, w, req, pass.Caller)
		runtime.KeepAlive(pass)
	}
}

func (s *site) authenticate(req *http.Request) (*identity.Pass, *identity.Refusal) {
	if len(req.Header["Authorization"]) == 0 {
		if s.Anonymous && len(req.Header["Forwarded"])+len(req.Header["X-Forwarded-For"])+len(req.Header["X-Real-Ip"]) > 0 {
			return nil, forwarded // a proxy or tunnel makes anyone look local
		}
		return s.directory.Anonymous()
	}
	token, ok := bearer(req)
	if !ok {
		return nil, notBearer
	}
	return s.directory.Authenticate(req.Context(), token)
}

func bearer(req *http.Request) (token string, ok bool) {
	scheme, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	token = strings.TrimLeft(token, " ")
	return token, len(req.Header["Authorization"]) == 1 && token != "" && strings.EqualFold(scheme, "Bearer")
}

// turnAway answers a stranger. One with no token or an expired one always gets the challenge,
// which it needs in order to sign in, whatever others at its address have sent.
func (s *Server) turnAway(w http.ResponseWriter, req *http.Request, challenge string, refusal *identity.Refusal) {
	from := remoteAddress(req)
	s.traffic.strangers.Add(1)
	s.refusals.record(from, refusal)
	switch {
	case refusal.Code == identity.IssuerDown:
		w.Header().Set("Retry-After", "2")
		refuse(w, req, http.StatusServiceUnavailable, refusal.Reason)
	case refusal.Code == identity.BadToken && !s.refusals.tolerate(from):
		w.Header().Set("Retry-After", "1")
		refuse(w, req, http.StatusTooManyRequests, "too many bad tokens came from this address: send a good one")
	default:
		w.Header().Set("WWW-Authenticate", challenge)
		refuse(w, req, http.StatusUnauthorized, refusal.Reason)
	}
}

// challenge follows RFC 6750, section 3, and RFC 9728, section 5.1. None of its values can hold a quote.
func (s *site) challenge(req *http.Request, refusal *identity.Refusal) string {
	text := `Bearer realm="tollgate"`
	if refusal.Code != identity.NoToken {
		text += `, error="invalid_token"`
	}
	if s.OIDC != nil {
		resource := s.resource(req)
		text += fmt.Sprintf(`, resource_metadata=%q`, config.Origin(resource)+metadataPath+resource.EscapedPath())
		if len(s.scopes) > 0 {
			text += fmt.Sprintf(`, scope=%q`, strings.Join(s.scopes, " "))
		}
	}
	return text
}

// resource returns the URL for which clients ask the issuer for a token.
func (s *site) resource(req *http.Request) *url.URL {
	return cmp.Or(s.HTTP.URL, s.addressed(req))
}

func (s *Server) serveMetadata(w http.ResponseWriter, req *http.Request) {
	site := s.site.Load()
	resource := site.resource(req)
	if path := strings.TrimPrefix(req.URL.Path, metadataPath); site.OIDC == nil || path != "" && path != endpointPath && path != resource.Path {
		notFound(w, req)
		return
	}
	metadata := map[string]any{
		"resource": resource.String(), "resource_name": "tollgate",
		"authorization_servers": []string{site.OIDC.Issuer}, "bearer_methods_supported": []string{"header"},
	}
	if len(site.scopes) > 0 {
		metadata["scopes_supported"] = site.scopes
	}
	w.Header().Set("Connection", "close") // as to any stranger
	console.WriteJSON(w, http.StatusOK, call.Marshal(metadata))
}
