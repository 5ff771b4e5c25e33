package web

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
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

// A site is what one reading of the config gives the server.
type site struct {
	*config.Config
	certificate *tls.Certificate
	scopes      []string
	directory   *identity.Directory // set when the site comes into force
}

// newSite refuses a config that is not safe at this address.
func newSite(cfg *config.Config, at address) (*site, error) {
	s := &site{Config: cfg, scopes: cfg.AdvertisedScopes()}
	switch h := cfg.HTTP; {
	case h.Err != nil:
		return nil, h.Err
	case cfg.Anonymous && !at.IP.IsLoopback():
		return nil, s.faultf("anonymous = true would let in anyone who can reach %s: listen on 127.0.0.1, or remove it and give each caller a token", at)
	case h.Cert != "":
		certificate, err := tls.LoadX509KeyPair(h.Cert, h.Key)
		if err != nil {
			return nil, s.faultf("cannot use the cert and key of [http] (%w): give PEM files that belong together", err)
		}
		s.certificate = &certificate
	case !h.TLSProxy && !at.IP.IsLoopback() && (s.admitsAnyone() || s.HasReviewers()):
		return nil, s.faultf("tokens would reach %s in clear text: under [http], give cert and key, or write tls_proxy = true if a proxy in front ends TLS", at)
	}
	return s, nil
}

func (s *site) faultf(format string, args ...any) error {
	return config.Position{File: s.Path}.Errorf(format, args...)
}

func (s *site) admitsAnyone() bool {
	for _, principal := range s.Principals {
		if principal.TokenSHA256 != "" {
			return true
		}
	}
	return s.Anonymous || s.OIDC != nil
}

// scheme returns what is spoken on the socket.
func (s *site) scheme() string {
	if s.certificate != nil {
		return "https"
	}
	return "http"
}
