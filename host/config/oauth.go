package config

import "github.com/tollgate-mcp/tollgate/host/tomlfile"

// OAuth is what the config says about logging in to a server. With the zero value, all of it is discovered.
type OAuth struct {
	Issuer                 string // always set if ClientSecret is
	ClientID, ClientSecret string
	Scopes                 []string
	RedirectPort           int
	ClientCredentials      bool // the client acts for itself, and nobody logs in
}

func (o OAuth) identity() []string {
	grant := "authorization_code"
	if o.ClientCredentials {
		grant = "client_credentials"
	}
	return append([]string{grant, o.Issuer, o.ClientID, o.ClientSecret}, o.Scopes...)
}

type oauthTable struct {
	Grant        text                `toml:"grant"`
	Issuer       text                `toml:"issuer"`
	ClientID     text                `toml:"client_id"`
	ClientSecret text                `toml:"client_secret"`
	Scopes       texts               `toml:"scopes"`
	RedirectPort tomlfile.Field[int] `toml:"redirect_port"`
}

func (l *loader) setOAuth(s *Server, table tomlfile.Field[oauthTable], x *expander) {
	t, o := table.Value, &s.OAuth
	o.Issuer, o.ClientID, o.ClientSecret = x.publicURL("issuer", t.Issuer), x.variables(t.ClientID, false), x.variables(t.ClientSecret, false)
	o.ClientCredentials = t.Grant.IsSet() && l.errs.OneOf("grant", t.Grant, "authorization_code", "client_credentials") && t.Grant.Value == "client_credentials"
	o.Scopes = l.scopes(t.Scopes)
	if o.RedirectPort = t.RedirectPort.Value; o.RedirectPort < 0 || o.RedirectPort > 65535 {
		l.errs.Addf(t.RedirectPort.At, "there is no port %d: give one from 1 to 65535", o.RedirectPort)
	}
	switch {
	case t.ClientSecret.IsSet() && !t.ClientID.IsSet():
		l.errs.Addf(t.ClientSecret.At, "this secret belongs to no client: add client_id")
	case t.ClientSecret.IsSet() && !t.Issuer.IsSet():
		l.errs.Addf(t.ClientSecret.At, `the server would choose who gets this secret: add issuer = "URL", the authorization server that issued it`)
	case o.ClientCredentials && !t.ClientSecret.IsSet():
		l.errs.Addf(t.Grant.At, "this grant needs the client's credentials: add client_id, client_secret and issuer")
	case o.ClientCredentials && t.RedirectPort.IsSet():
		l.errs.Addf(t.RedirectPort.At, "with client credentials nobody logs in, so there is no redirect: remove redirect_port")
	}
}
