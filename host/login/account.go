// Package login gets and keeps the OAuth tokens with which the gateway reaches servers at a URL.
// A token goes only to the URL that it was got for, on behalf of the principal that it was got for, and a client's
// secret only to the issuer that the config names. Neither is ever in an error, nor sent or stored in clear.
package login

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// An Account is the place of one login. Its principal is "" if the server is shared.
type Account struct {
	Server    *config.Server
	Principal string
}

// Command returns the command line that logs in to the account.
func (a Account) Command(scopes ...string) string {
	command := "tollgate login " + a.Server.Name
	if a.Principal != "" && a.Principal != call.LocalPrincipal {
		command += " --principal " + shellWord(a.Principal)
	}
	for _, scope := range scopes {
		command += " --scope " + scope
	}
	return command
}

func shellWord(text string) string {
	if isPlain(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// isPlain reports whether text is one short word that means nothing to any shell or terminal.
func isPlain(text string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/@"
	return text != "" && len(text) <= 200 && strings.Trim(text, plain) == ""
}

// A grant is a login as it is stored. The zero value is none.
type grant struct {
	ID       string `json:"id"`  // new with each login, and kept by a refresh
	URL      string `json:"url"` // the server's
	Resource string `json:"resource"`
	Issuer   string `json:"issuer"`

	TokenEndpoint      string `json:"token_endpoint"`
	RevocationEndpoint string `json:"revocation_endpoint"`
	ClientID           string `json:"client_id"`
	ClientSecret       string `json:"client_secret"` // from a registration: the config's is not copied
	SecretInBody       bool   `json:"secret_in_body"`

	Scopes  []string  `json:"scopes"`
	Access  string    `json:"access_token"` // empty once the issuer has ended the login
	Refresh string    `json:"refresh_token"`
	Renew   time.Time `json:"renew"` // these two are zero if the issuer did not say
	Expires time.Time `json:"expires"`
}

func (g grant) ended() bool { return g.ID != "" && g.Access == "" }

func (g grant) due() bool { return !g.Renew.IsZero() && time.Now().After(g.Renew) }

func (g grant) usable() bool {
	return g.Access != "" && (g.Expires.IsZero() || time.Now().Before(g.Expires))
}

func (a Account) secretName() string { return fmt.Sprintf("login %q %q", a.Server.Name, a.Principal) }

// decode returns the stored login, or none if it was made for another URL, issuer or client than the config now has.
func (a Account) decode(stored []byte) (g grant) {
	o := a.Server.OAuth
	if json.Unmarshal(stored, &g) != nil || g.URL != a.Server.URL ||
		o.Issuer != "" && !sameIssuer(o.Issuer, g.Issuer) || o.ClientID != "" && o.ClientID != g.ClientID {
		return grant{}
	}
	return g
}

func (a Account) load(ctx context.Context, store *ledger.Ledger) (grant, error) {
	if store == nil {
		return grant{}, nil
	}
	stored, err := store.Secret(ctx, a.secretName())
	return a.decode(stored), err
}

// update stores what change makes of the login. No other update runs meanwhile, in any process.
func (a Account) update(ctx context.Context, store *ledger.Ledger, change func(grant) (grant, error)) (grant, error) {
	stored, err := store.UpdateSecret(ctx, a.secretName(), func(old []byte) ([]byte, error) {
		g, err := change(a.decode(old))
		if err != nil || g.ID == "" {
			return old, err
		}
		return json.Marshal(g)
	})
	return a.decode(stored), err
}
