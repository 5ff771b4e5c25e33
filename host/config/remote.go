package config

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// ownHeaders are those that the gateway or HTTP itself must write. So are all that start with "Mcp-".
var ownHeaders = []string{"Accept", "Connection", "Content-Length", "Content-Type", "Host", "Last-Event-Id", "Transfer-Encoding"}

// setURL quotes neither the URL nor a header's value, either of which may hold a secret.
func (l *loader) setURL(s *Server, t serverTable, x *expander) {
	s.URL, s.Headers = x.variables(t.URL, false), map[string]string{}
	u, err := url.Parse(s.URL)
	known := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
	if !known && len(x.unset) == 0 {
		l.errs.Addf(t.URL.At, `the url is not one that tollgate can reach: write it in full, such as "https://example.com/mcp"`)
	}
	for _, header := range t.Headers.Value {
		name, value := http.CanonicalHeaderKey(header.Name), strings.TrimSpace(x.variables(header.Field, false))
		switch _, repeated := s.Headers[name]; {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			l.errs.Addf(header.At, "the header %q has a character that HTTP does not allow in its name or value: remove it", header.Name)
		case repeated:
			l.errs.Addf(header.At, "the header %q is given twice, in different letter case: keep one", name)
		case slices.Contains(ownHeaders, name) || strings.HasPrefix(name, "Mcp-"):
			l.errs.Addf(header.At, "tollgate writes the header %q itself: remove it", name)
		case strings.TrimPrefix(name, "X-") == "Idempotency-Key": // net/http repeats a request that has one
			l.errs.Addf(header.At, "the header %q would mark all calls as one, and as safe to repeat: remove it", name)
		}
		s.Headers[name] = value
	}
	if t.OAuth.Usable() {
		l.setOAuth(s, t.OAuth, x)
	}
	switch exposed := known && !IsSecure(u); {
	case t.OAuth.IsSet() && s.HasOwnCredentials():
		l.errs.Addf(t.OAuth.At, "server %q has oauth, and also an Authorization header or a user in its url: keep one", s.Name)
	case exposed && t.OAuth.IsSet():
		l.errs.Addf(t.URL.At, "plain http would show the tokens to the network: use an https url")
	case exposed && !t.PlainHTTP && (len(s.Headers) > 0 || u.User != nil):
		l.errs.Addf(t.URL.At, "plain http would show this server's headers or password to the network: use an https url, or add plain_http = true if you trust the network")
	}
}

// HasOwnCredentials reports whether the config gives the server's Authorization header, so that no login can.
func (s *Server) HasOwnCredentials() bool {
	u, err := url.Parse(s.URL)
	_, given := s.Headers["Authorization"]
	return given || err == nil && u.User != nil
}
