package web

import (
	"crypto/tls"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
)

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
