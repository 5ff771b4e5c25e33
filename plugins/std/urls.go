package main

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/urls keeps the URLs in a call on some hosts. It judges text, and resolves no name.
var urls urlGuard

type urlGuard struct {
	guard
	schemes    []string
	hosts      []hostEntry
	exceptions *automaton
	local      localHosts
	useListed  string // the usual remedy
}

// A hostEntry is one of `hosts`.
type hostEntry struct {
	host string // a name or an address; if wild, a suffix from its dot, or "" for any public host
	port string // "" is the scheme's own, and "*" any
	wild bool
}

//go:wasmexport init_urls
func InitURLs() tollgate.Status {
	var s settings
	u := &urls
	u.guard, u.local = readGuard(&s, "/url"), newLocalHosts()
	hosts := s.list("hosts")
	s.require("hosts", hosts, `list the hosts that calls may use, such as hosts = ["example.com", "*.example.com"]`)
	for _, text := range hosts {
		entry, ok := parseHostEntry(text)
		if u.hosts = append(u.hosts, entry); !ok {
			s.refuse("hosts", "holds "+quote(text)+`, which is not a host: write it in ASCII with no scheme or path, as in `+
				`"example.com", "*.example.com", "*", "10.0.0.1:8080" or "[::1]:*"`)
		}
	}
	u.useListed = "use a URL on " + clip(strings.Join(hosts, " or "))
	if slices.Contains(hosts, "*") {
		u.useListed = "use a public host on its usual port"
	}

	if u.schemes = s.list("schemes"); !s.has("schemes") {
		u.schemes = []string{"https", "http"}
	}
	s.require("schemes", u.schemes, `write schemes = ["https"], for example`)
	for _, scheme := range u.schemes {
		if strings.Trim(scheme, lowerAndDigits+"+-.") != "" {
			s.refuse("schemes", "holds "+quote(scheme)+`: write the name alone and in lower case, such as "https"`)
		}
	}

	for i, glob := range u.except {
		if host, problem := parseHost(glob); problem == "" {
			u.except[i] = strings.ReplaceAll(host.text, "[", `\[`)
		} else if u.except[i] = strings.ToLower(strings.TrimSuffix(glob, ".")); strings.Trim(u.except[i], lowerAndDigits+"-_.*?[]!{},") != "" {
			s.refuse("except", "holds "+quote(glob)+`, which no host can match: write it in ASCII with no scheme, port or path, as in "admin.*"`)
		}
	}
	u.exceptions = s.globs("except", u.except, "^", "$")
	return s.status()
}

func parseHostEntry(text string) (entry hostEntry, ok bool) {
	name, port, ok := cutPort(text)
	if entry.port = port; !ok || port != "" && port != "*" && !isPort(port) {
		return entry, false
	}
	if entry.wild = name == "*"; entry.wild {
		return entry, true
	}
	name, entry.wild = strings.CutPrefix(name, "*.")
	host, problem := parseHost(name)
	if entry.host = host.text; entry.wild {
		entry.host = "." + host.text
	}
	return entry, problem == "" && (!entry.wild || host.address == netip.Addr{})
}

//go:wasmexport decide_urls
func DecideURLs() tollgate.Verdict { return urls.decide(urls.check) }

func (u *urlGuard) check(value string) *objection {
	to, problem := parseURL(value)
	switch {
	case problem != "":
		return u.outside(problem)
	case !slices.Contains(u.schemes, to.scheme):
		return u.outside("has a scheme that is not allowed: use " + clip(strings.Join(u.schemes, " or ")))
	case u.exceptions != nil && u.exceptions.search(to.host.text) != no:
		return u.outside("is on a host that the rule takes out: leave it alone")
	}
	problem = "is not on an allowed host: "
	usual := usualPort(to.scheme)
	for _, entry := range u.hosts {
		switch {
		case to.host.text != entry.host && (!entry.wild || !strings.HasSuffix(to.host.text, entry.host)):
		case entry.host == "" && u.local.has(to.host):
			problem = "is on a local or private host, which the rule does not list: "
		case entry.port != "*" && cmp.Or(entry.port, usual) != cmp.Or(to.port, usual):
			problem = "has a port that is not allowed: "
		default:
			return nil
		}
	}
	return u.outside(problem + u.useListed)
}

func usualPort(scheme string) string {
	switch scheme {
	case "https", "wss":
		return "443"
	case "http", "ws":
		return "80"
	}
	return ""
}
