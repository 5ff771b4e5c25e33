package config

import (
	"cmp"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// AnonymousPrincipal is the caller over HTTP that shows no token, where that is allowed.
const AnonymousPrincipal = "anonymous"

// OIDCPrefix starts the name of each principal that the issuer vouches for, and no other.
const OIDCPrefix = "oidc:"

// OIDC says whose access tokens make a caller a principal.
type OIDC struct {
	Issuer, Audience       string
	NameClaim, GroupsClaim string
	// ReviewerAudience marks the tokens that review and never call. If it is empty, there are none.
	ReviewerAudience string
}

type oidcTable struct {
	Issuer           text  `toml:"issuer"`
	Audience         text  `toml:"audience"`
	ReviewerAudience text  `toml:"reviewer_audience"`
	NameClaim        text  `toml:"name_claim"`
	GroupsClaim      text  `toml:"groups_claim"`
	Scopes           texts `toml:"scopes"`
}

func (l *loader) setOIDC(table tomlfile.Field[oidcTable], x *expander) {
	if !table.IsSet() {
		return
	}
	t := table.Value
	l.OIDC = &OIDC{
		Audience: x.variables(t.Audience, false), ReviewerAudience: x.variables(t.ReviewerAudience, false),
		NameClaim: cmp.Or(t.NameClaim.Value, "sub"), GroupsClaim: cmp.Or(t.GroupsClaim.Value, "groups"),
	}
	if table.Faulty {
		return
	}
	if l.OIDC.Issuer = x.publicURL("issuer", t.Issuer); !t.Issuer.IsSet() {
		l.errs.Addf(table.At, `[oidc] names no issuer: add one, such as issuer = "https://login.example.com"`)
	}
	if l.OIDC.Audience == "" {
		l.errs.Addf(table.At, "[oidc] names no audience, so a token for any service would do: add the one under which the issuer knows this gateway")
	}
	if l.OIDC.Audience != "" && l.OIDC.ReviewerAudience == l.OIDC.Audience {
		l.errs.Addf(t.ReviewerAudience.At, "reviewer_audience is the same as audience, so an agent could approve with its user's token: give reviewers their own")
	}
	if t.Scopes.IsSet() {
		l.advertised = new(l.scopes(t.Scopes))
	}
}

func (l *loader) scopes(t texts) []string {
	for _, scope := range t.Value {
		if !scope.Faulty && !isScope(scope.Value) {
			l.errs.Addf(scope.At, "%q cannot be an OAuth scope: give one word of ASCII as each item of the list", scope.Value)
		}
	}
	return values(t.Value)
}

// isScope reports whether OAuth allows a scope of this name (RFC 6749, section 3.3).
func isScope(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' })
}

// AdvertisedScopes returns the scopes that clients are told to ask the issuer for: those in [oidc], or else all that rules require.
func (c *Config) AdvertisedScopes() (scopes []string) {
	if c.advertised != nil {
		return *c.advertised
	}
	for _, rule := range c.Rules {
		for _, scope := range rule.RequireScopes {
			if isScope(scope) {
				scopes = append(scopes, scope)
			}
		}
	}
	return set(scopes)
}

// FromIssuer reports whether a rule's selector may mean callers that only the issuer knows.
func (c *Config) FromIssuer(selector string) bool {
	kind, name, _ := strings.Cut(selector, ":")
	return c.OIDC != nil && name != "" && (kind+":" == OIDCPrefix || kind+":" == groupPrefix)
}
