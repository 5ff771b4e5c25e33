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
	if u, err := url.Parse(s.URL); len(x.unset) == 0 && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "") {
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
		}
		s.Headers[name] = value
	}
}
