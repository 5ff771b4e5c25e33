package identity

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
)

const maxName = 255 // as OpenID Connect has it for a subject

// claims are what a token says, once its signature, issuer, audience and times are found good.
type claims map[string]any

// caller returns who an access token stands for. MediaType is the typ in its header.
func (c claims) caller(mediaType string, cfg config.OIDC) (*call.Caller, error) {
	name, _ := c.find(cfg.NameClaim).(string)
	switch {
	case !c.isAccessToken(mediaType, cfg.Audience):
		return nil, errors.New("the token is an ID token or of some other kind: send an access token")
	case c["cnf"] != nil:
		return nil, errors.New("the token is bound to a key, which tollgate does not check: send a bearer token")
	case name == "" || len(name) > maxName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }):
		return nil, fmt.Errorf("the token's claim %q is missing, or is not a short line of text", cfg.NameClaim)
	case cfg.NameClaim == "email" && c["email_verified"] != true && c["email_verified"] != "true":
		return nil, errors.New("the token does not say email_verified, so its email names nobody")
	// Without its groups, a caller would escape the rules that deny to one.
	case c.find("_claim_names."+cfg.GroupsClaim) != nil || c["hasgroups"] != nil && c.find(cfg.GroupsClaim) == nil:
		return nil, errors.New("the issuer left the groups out of the token, since there are too many: have it send only those that rules use")
	}
	scopes, scopesOK := texts(c["scope"])
	scp, scpOK := texts(c["scp"])
	groups, groupsOK := texts(c.find(cfg.GroupsClaim))
	if !scopesOK || !scpOK || !groupsOK {
		return nil, fmt.Errorf("the token's scope, scp or %s is neither a string nor a list of strings", cfg.GroupsClaim)
	}
	return call.NewCaller(config.OIDCPrefix+name, strings.Fields(strings.Join(append(scopes, scp...), " ")), groups, ""), nil
}

// isAccessToken goes by the type where the issuer gives one (RFC 9068, Keycloak, Cognito), and else by what only ID tokens have.
func (c claims) isAccessToken(mediaType, audience string) bool {
	switch mediaType = strings.TrimPrefix(strings.ToLower(mediaType), "application/"); {
	case mediaType != "" && mediaType != "jwt":
		return mediaType == "at+jwt"
	case c["typ"] != nil:
		return c["typ"] == "Bearer"
	case c["token_use"] != nil:
		return c["token_use"] == "access"
	case c["azp"] == audience && c["scope"] == nil && c["scp"] == nil:
		return false
	}
	return !slices.ContainsFunc([]string{"nonce", "at_hash", "c_hash", "events"}, func(name string) bool { return c[name] != nil })
}

// find returns the claim of that name, or else follows the dots in it.
func (c claims) find(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[outer].(map[string]any); ok {
		return claims(inner).find(rest)
	}
	return nil
}

// texts reads a claim that is absent, one string or a list of them.
func texts(claim any) (all []string, ok bool) {
	items, isList := claim.([]any)
	if !isList && claim != nil {
		items = []any{claim}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil, false
		}
		all = append(all, text)
	}
	return all, true
}
