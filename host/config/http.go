package config

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// HTTP is how the gateway is reached over HTTP.
type HTTP struct {
	URL       *url.URL // of the endpoint as clients know it; nil if unset
	Hosts     []string // in lower case with no port, that of URL included
	Origins   []string // as browsers write them
	Cert, Key string   // both or neither
	TLSProxy  bool     // something in front ends TLS

	MaxConnections            int
	MaxRequests, MaxProcesses int // of all principals together
	MaxInFlight, MaxRate      int // for each principal; the rate is in requests a second

	Err error // if not nil, a variable is missing and HTTP cannot be served
}

// Files returns the certificate and key, if there are any.
func (h *HTTP) Files() []string {
	if h.Cert == "" {
		return nil
	}
	return []string{h.Cert, h.Key}
}

type httpTable struct {
	URL            text                `toml:"url"`
	Hosts          texts               `toml:"hosts"`
	Origins        texts               `toml:"origins"`
	Cert           text                `toml:"cert"`
	Key            text                `toml:"key"`
	TLSProxy       bool                `toml:"tls_proxy"`
	MaxConnections tomlfile.Field[int] `toml:"max_connections"`
	MaxInFlight    tomlfile.Field[int] `toml:"max_in_flight"`
	MaxRequests    tomlfile.Field[int] `toml:"max_requests"`
	MaxProcesses   tomlfile.Field[int] `toml:"max_processes"`
	MaxRate        tomlfile.Field[int] `toml:"max_rate"`
}

func (l *loader) setHTTP(file *fileTable) {
	t, x := file.HTTP.Value, l.expander()
	l.HTTP = HTTP{
		TLSProxy:       t.TLSProxy,
		MaxConnections: l.positive("max_connections", t.MaxConnections, 20_000),
		MaxInFlight:    l.positive("max_in_flight", t.MaxInFlight, 5_000),
		MaxRequests:    l.positive("max_requests", t.MaxRequests, 20_000),
		MaxProcesses:   l.positive("max_processes", t.MaxProcesses, 256),
		MaxRate:        l.positive("max_rate", t.MaxRate, 200_000),
	}
	h := &l.HTTP
	if address := x.publicURL("url", t.URL); address != "" {
		h.URL, _ = url.Parse(address)
		if h.Hosts = []string{strings.ToLower(h.URL.Hostname())}; strings.Trim(h.URL.Path, "/") == "" {
			h.URL.Path = "/mcp"
		}
	}
	for _, host := range t.Hosts.Value {
		if host.Value == "" || strings.ContainsAny(host.Value, ":/*@ ") {
			l.errs.Addf(host.At, `%q is not a host's name: write it with no scheme, port or wildcard, such as "gate.example.com"`, host.Value)
		}
		h.Hosts = append(h.Hosts, strings.ToLower(host.Value))
	}
	for _, origin := range t.Origins.Value {
		u, err := url.Parse(strings.ToLower(strings.TrimSuffix(origin.Value, "/")))
		if err != nil || u.Host == "" || strings.Contains(u.Host, "*") ||
			u.String() != u.Scheme+"://"+u.Host {
			l.errs.Addf(origin.At, `%q is not an origin: write a scheme and a host with no path or wildcard, such as "https://app.example.com"`, origin.Value)
			continue
		}
		h.Origins = append(h.Origins, Origin(u))
	}
	if t.Cert.IsSet() != t.Key.IsSet() {
		l.errs.Addf(file.HTTP.At, "TLS needs both cert and key: add the other, or remove the one")
	} else if t.Cert.IsSet() && !file.HTTP.Faulty {
		h.Cert, h.Key = x.path(t.Cert), x.path(t.Key)
	}
	l.setOIDC(file.OIDC, x)
	h.Err = x.unset.Err()

	if l.Anonymous = file.Anonymous.Value; l.Anonymous {
		l.callers[AnonymousPrincipal] = true
		if h.TLSProxy || slices.ContainsFunc(h.Hosts, func(host string) bool { return !IsLoopback(host) }) {
			l.errs.Addf(file.Anonymous.At, "anonymous is for this machine only, and [http] lets others in by url, hosts or tls_proxy: remove it, and give each caller a token")
		}
	}
}
