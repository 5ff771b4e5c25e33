package config

import (
	"net/netip"
	"net/url"
	"strings"
)

// IsLoopback reports whether a host's name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// IsSecure reports whether what is sent to u stays secret on the way.
func IsSecure(u *url.URL) bool {
	return u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && IsLoopback(u.Hostname())
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Origin returns the origin of u as a browser writes it.
func Origin(u *url.URL) string {
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), ":"+defaultPorts[u.Scheme])
}

// secureURL expands the address of a service, which may be a secret and is never quoted. It is empty if t is unset, faulty or lacks a variable.
func (x *expander) secureURL(key string, t text) string {
	missing := len(x.unset)
	address := x.variables(t, false)
	if !t.Usable() || len(x.unset) > missing {
		return ""
	}
	if u, err := url.Parse(address); err != nil || !IsSecure(u) {
		x.errs.Addf(t.At, `%s must start with "https://" (or "http://" on loopback)`, key)
		return ""
	}
	return address
}

// publicURL is secureURL for an address that others are told, or that is compared with theirs.
func (x *expander) publicURL(key string, t text) string {
	address := x.secureURL(key, t)
	if u, _ := url.Parse(address); u.User != nil || u.RawQuery != "" || u.Fragment != "" { // which has been parsed before, or is empty
		x.errs.Addf(t.At, "%s must have no user, query or fragment: remove that", key)
	}
	return address
}
