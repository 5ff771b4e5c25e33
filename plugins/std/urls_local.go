package main

import (
	"net/netip"
	"slices"
	"strings"
)

// localHosts knows the hosts that "*" does not stand for.
type localHosts struct {
	publicIPv6 netip.Prefix
	ranges     []netip.Prefix
}

// notPublic follows IANA's registries of special-purpose addresses. 168.63.129.16 is Azure's host agent.
// IPv6 needs few, since loopback, link-local, unique-local, IPv4-mapped and NAT64 all lie outside 2000::/3.
const notPublic = `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
	192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
	2001::/23 2001:db8::/32 2002::/16 3fff::/20`

func newLocalHosts() localHosts {
	l := localHosts{publicIPv6: netip.MustParsePrefix("2000::/3")}
	for _, text := range strings.Fields(notPublic) {
		l.ranges = append(l.ranges, netip.MustParsePrefix(text))
	}
	return l
}

func (l *localHosts) has(host urlHost) bool {
	if address := host.address; address.IsValid() {
		return address.Is6() && !l.publicIPv6.Contains(address) ||
			slices.ContainsFunc(l.ranges, func(p netip.Prefix) bool { return p.Contains(address) })
	}
	dot := strings.LastIndexByte(host.text, '.')
	switch host.text[dot+1:] {
	case "localhost", "localdomain", "localdomain4", "localdomain6", "local", "internal", "intranet", "private", "lan", "home", "corp", "arpa", "svc":
		return true
	}
	return dot < 0 // the machine's search domains complete a single label
}
