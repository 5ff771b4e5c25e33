package web

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/config"
)

// An address is where to listen, and the host's name as it was given.
type address struct {
	*net.TCPAddr
	name string
}

// resolve reads HOST:PORT. With no host it means loopback, so that nobody opens the gateway to a network without saying so.
func resolve(text string) (address, error) {
	full := text
	if !strings.Contains(text, ":") {
		full = ":" + text
	}
	host, port, err := net.SplitHostPort(full)
	if err != nil || port == "" || strings.Trim(port, "0123456789") != "" {
		return address{}, config.Position{}.Errorf("%q is not an address: give a port such as 8080, or a host and port such as 0.0.0.0:8443", text)
	}
	at, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return address{}, config.Position{}.Errorf("cannot listen at %q (%w): give a port, or an address of this machine and a port", text, err)
	}
	return address{at, strings.ToLower(host)}, nil
}

// listen opens the address, and sets its port. A browser tries both 127.0.0.1 and ::1 for the name localhost,
// so with one of them it takes the other too: else any program could listen there and be handed a sign-in link.
func (a address) listen() ([]net.Listener, error) {
	twins := map[string]net.IP{"127.0.0.1": net.IPv6loopback, "::1": net.IPv4(127, 0, 0, 1)}
	twin := twins[a.IP.String()]
	for tries := 5; ; tries-- {
		first, err := net.ListenTCP("tcp", a.TCPAddr)
		if err != nil {
			return nil, err
		}
		listeners, port := []net.Listener{first}, first.Addr().(*net.TCPAddr).Port
		if twin != nil && canListen(twin) {
			second, err := net.ListenTCP("tcp", &net.TCPAddr{IP: twin, Port: port})
			if err != nil {
				if _ = first.Close(); a.Port == 0 && tries > 0 {
					continue
				}
				return nil, fmt.Errorf("another program answers for localhost:%d (%w): stop it, or choose another port", port, err)
			}
			listeners = append(listeners, second)
		}
		a.Port = port
		return listeners, nil
	}
}

func canListen(ip net.IP) bool {
	probe, err := net.ListenTCP("tcp", &net.TCPAddr{IP: ip})
	return err == nil && probe.Close() == nil
}

// answersTo accepts any IP address, since DNS rebinding needs a name.
func (a address) answersTo(hostPort string, names []string) bool {
	host := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	if host == "localhost" || host != "" && host == a.name || slices.Contains(names, host) {
		return true
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}
