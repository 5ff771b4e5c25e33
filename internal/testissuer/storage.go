package testissuer

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// resourceKey holds a request's resource parameters, which the provider does not read itself.
type resourceKey struct{}

// storage is the provider's memory.
type storage struct {
	*Issuer
	op.Storage // nil: the rest serves endpoints that no test uses
}

func (s storage) put(key string, g *grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grants[key] = g
}

// get returns a copy, since the provider may change its scopes.
func (s storage) get(key string, spend bool) (*grant, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.grants[key]
	if g == nil {
		return nil, oidc.ErrInvalidGrant().WithDescription("unknown, or already used")
	}
	if spend {
		delete(s.grants, key)
	}
	return new(*g), nil
}

func (s storage) current() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

func (s storage) CreateAuthRequest(ctx context.Context, r *oidc.AuthRequest, _ string) (op.AuthRequest, error) {
	g := &grant{request: *r, id: rand.Text(), subject: s.current().User, audience: ctx.Value(resourceKey{}).([]string), at: time.Now()}
	s.put(g.id, g)
	return g, nil
}

func (s storage) AuthRequestByID(_ context.Context, id string) (op.AuthRequest, error) {
	return s.get(id, false)
}

func (s storage) SaveAuthCode(_ context.Context, id, code string) error {
	g, err := s.get(id, true)
	s.put("code "+code, g)
	return err
}

func (s storage) AuthRequestByCode(_ context.Context, code string) (op.AuthRequest, error) {
	return s.get("code "+code, true)
}

func (storage) DeleteAuthRequest(context.Context, string) error { return nil }

func (s storage) CreateAccessToken(context.Context, op.TokenRequest) (string, time.Time, error) {
	return rand.Text(), time.Now().Add(max(s.current().Lifetime, 0)), nil
}

func (s storage) CreateAccessAndRefreshTokens(_ context.Context, r op.TokenRequest, _ string) (id, refresh string, expiry time.Time, err error) {
	g, first := r.(*grant)
	if !first {
		g = r.(renewal).g
	}
	refresh = rand.Text()
	s.put("refresh "+refresh, g)
	return rand.Text(), refresh, time.Now().Add(max(s.current().Lifetime, 0)), nil
}

func (s storage) TokenRequestByRefreshToken(_ context.Context, token string) (op.RefreshTokenRequest, error) {
	g, err := s.get("refresh "+token, true)
	return renewal{g, g}, err
}

func (s storage) GetRefreshTokenInfo(_ context.Context, _, token string) (user, id string, err error) {
	g, err := s.get("refresh "+token, false)
	if err != nil {
		return "", "", op.ErrInvalidRefreshToken
	}
	return g.subject, token, nil
}

// RevokeToken voids a refresh token. An access token is a JWT, and stays good.
func (s storage) RevokeToken(_ context.Context, id, _, _ string) *oidc.Error {
	_, _ = s.get("refresh "+id, true) // one that is unknown is as good as revoked
	return nil
}

func (s storage) ClientCredentials(ctx context.Context, id, secret string) (op.Client, error) {
	return client(id), s.AuthorizeClientIDSecret(ctx, id, secret)
}

func (storage) ClientCredentialsTokenRequest(ctx context.Context, id string, scopes []string) (op.TokenRequest, error) {
	g := &grant{request: oidc.AuthRequest{ClientID: id, Scopes: scopes}, subject: id, audience: ctx.Value(resourceKey{}).([]string)}
	return struct{ op.TokenRequest }{g}, nil // with no refresh token
}

func (storage) GetClientByClientID(_ context.Context, id string) (op.Client, error) {
	return client(id), nil
}

func (storage) AuthorizeClientIDSecret(_ context.Context, id, secret string) error {
	if secret != ClientSecret || client(id).AuthMethod() == oidc.AuthMethodNone {
		return errors.New("wrong secret")
	}
	return nil
}

func (storage) SetUserinfoFromScopes(_ context.Context, info *oidc.UserInfo, user, _ string, _ []string) error {
	info.Subject = user
	return nil
}

func (s storage) GetPrivateClaimsFromScopes(_ context.Context, _, _ string, scopes []string) (map[string]any, error) {
	claims := map[string]any{"scope": strings.Join(scopes, " ")}
	maps.Copy(claims, s.current().Claims)
	return claims, nil
}

func (s storage) SigningKey(context.Context) (op.SigningKey, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keys[len(s.keys)-1], nil
}

func (storage) SignatureAlgorithms(context.Context) ([]jose.SignatureAlgorithm, error) {
	return []jose.SignatureAlgorithm{jose.RS256}, nil
}

func (s storage) KeySet(context.Context) (keys []op.Key, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range s.keys {
		keys = append(keys, publicKey{key})
	}
	return keys, nil
}

// A grant is what a user or client was given.
type grant struct {
	request     oidc.AuthRequest
	id, subject string
	audience    []string
	at          time.Time
}

func (g *grant) GetID() string                      { return g.id }
func (g *grant) GetACR() string                     { return "" }
func (g *grant) GetAMR() []string                   { return nil }
func (g *grant) GetAudience() []string              { return g.audience }
func (g *grant) GetAuthTime() time.Time             { return g.at }
func (g *grant) GetClientID() string                { return g.request.ClientID }
func (g *grant) GetNonce() string                   { return g.request.Nonce }
func (g *grant) GetRedirectURI() string             { return g.request.RedirectURI }
func (g *grant) GetResponseType() oidc.ResponseType { return g.request.ResponseType }
func (g *grant) GetResponseMode() oidc.ResponseMode { return g.request.ResponseMode }
func (g *grant) GetScopes() []string                { return g.request.Scopes }
func (g *grant) SetCurrentScopes(scopes []string)   { g.request.Scopes = scopes }
func (g *grant) GetState() string                   { return g.request.State }
func (g *grant) GetSubject() string                 { return g.subject }
func (g *grant) Done() bool                         { return true }

func (g *grant) GetCodeChallenge() *oidc.CodeChallenge {
	if g.request.CodeChallenge == "" {
		return nil
	}
	return &oidc.CodeChallenge{Challenge: g.request.CodeChallenge, Method: g.request.CodeChallengeMethod}
}

// A renewal is a grant that the provider, which goes by type, sees as a refresh only.
type renewal struct {
	op.RefreshTokenRequest
	g *grant
}

type client string

func (c client) GetID() string { return string(c) }

func (c client) AuthMethod() oidc.AuthMethod {
	if strings.HasPrefix(string(c), "public") {
		return oidc.AuthMethodNone
	}
	return oidc.AuthMethodBasic
}

func (client) GrantTypes() []oidc.GrantType {
	return []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeRefreshToken, oidc.GrantTypeClientCredentials}
}

func (client) RedirectURIGlobs() []string {
	return []string{"http://127.0.0.1:*/**", "http://localhost:*/**"}
}

func (client) RedirectURIs() []string                                       { return nil }
func (client) PostLogoutRedirectURIs() []string                             { return nil }
func (client) PostLogoutRedirectURIGlobs() []string                         { return nil }
func (client) ApplicationType() op.ApplicationType                          { return op.ApplicationTypeNative }
func (client) ResponseTypes() []oidc.ResponseType                           { return []oidc.ResponseType{oidc.ResponseTypeCode} }
func (client) LoginURL(id string) string                                    { return AuthorizePath + "/callback?id=" + id }
func (client) AccessTokenType() op.AccessTokenType                          { return op.AccessTokenTypeJWT }
func (client) IDTokenLifetime() time.Duration                               { return time.Hour }
func (client) DevMode() bool                                                { return true }
func (client) RestrictAdditionalIdTokenScopes() func([]string) []string     { return same }
func (client) RestrictAdditionalAccessTokenScopes() func([]string) []string { return same }
func (client) IsScopeAllowed(string) bool                                   { return true }
func (client) IDTokenUserinfoClaimsAssertion() bool                         { return false }
func (client) ClockSkew() time.Duration                                     { return 0 }

func same(scopes []string) []string { return scopes }
