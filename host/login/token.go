package login

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A refusedError is an issuer's no to a token request. Of its answer only a known code is kept, since the rest may quote a secret.
type refusedError struct {
	status int
	code   string
}

// refusalCodes are those of RFC 6749, section 5.2, and RFC 8707.
var refusalCodes = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope", "invalid_target"}

func (e refusedError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the authorization server gave no token: HTTP %d %s", e.status, e.code))
}

// lasting reports whether asking again would be of no use.
func (e refusedError) lasting() bool {
	return e.status < http.StatusInternalServerError && e.status != http.StatusTooManyRequests && e.status != http.StatusRequestTimeout
}

// secret returns the secret of g's client. A grant that does not match the config's issuer and client is never loaded.
func (a Account) secret(g grant) string { return cmp.Or(a.Server.OAuth.ClientSecret, g.ClientSecret) }

// redeem returns g with the tokens that its issuer gives for a form.
func (a Account) redeem(ctx context.Context, g grant, form url.Values) (grant, error) {
	form.Set("resource", g.Resource)
	// This config takes any grant, and unlike oauth2.Config it can send the resource with a refresh.
	// The style is always set, since to guess it is to send a refresh token twice.
	request := clientcredentials.Config{ClientID: g.ClientID, ClientSecret: a.secret(g), TokenURL: g.TokenEndpoint, EndpointParams: form, AuthStyle: oauth2.AuthStyleInHeader}
	if g.SecretInBody || request.ClientSecret == "" {
		request.AuthStyle = oauth2.AuthStyleInParams
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, a.issuerWeb().client()))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if !slices.Contains(refusalCodes, refusal.ErrorCode) {
			refusal.ErrorCode = ""
		}
		return g, refusedError{refusal.Response.StatusCode, refusal.ErrorCode}
	} else if _, unreached := errors.AsType[*url.Error](err); unreached {
		return g, withoutURL(err)
	} else if err != nil || token.Type() != "Bearer" || !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return g, errors.New("the authorization server's answer holds no bearer token")
	}
	g.Access, g.Refresh, g.Expires, g.Renew = token.AccessToken, token.RefreshToken, token.Expiry.Round(0), time.Time{}
	if !g.Expires.IsZero() {
		g.Renew = g.Expires.Add(-min(time.Until(g.Expires)/5, time.Minute))
	}
	return g, nil
}

// refresh returns g with new tokens, or with none if its issuer has ended the login.
func (a Account) refresh(g grant) (grant, error) {
	// No caller's leaving may end this: the old token is spent once the issuer has read it.
	g, err := a.redeem(context.Background(), g, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}})
	if refusal, ok := errors.AsType[refusedError](err); ok && refusal.code == "invalid_grant" {
		g.Access, g.Refresh, err = "", "", nil
	}
	return g, err
}

// actAsClient returns g with a new token for the configured client itself.
func (a Account) actAsClient(ctx context.Context, g grant) (_ grant, err error) {
	if g.TokenEndpoint == "" {
		if g, _, err = a.discover(ctx); err != nil {
			return g, err
		}
	}
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(g.Scopes) > 0 {
		form.Set("scope", strings.Join(g.Scopes, " "))
	}
	return a.redeem(ctx, g, form)
}

// revoke reports whether the issuer has agreed to end a login (RFC 7009).
func (a Account) revoke(ctx context.Context, g grant) bool {
	if g.RevocationEndpoint == "" || g.Access == "" {
		return false
	}
	form, header := url.Values{"token": {cmp.Or(g.Refresh, g.Access)}}, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	switch secret := a.secret(g); {
	case secret == "":
		form.Set("client_id", g.ClientID)
	case g.SecretInBody:
		form["client_id"], form["client_secret"] = []string{g.ClientID}, []string{secret}
	default:
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(g.ClientID)+":"+url.QueryEscape(secret))))
	}
	response, _, err := a.issuerWeb().fetch(ctx, http.MethodPost, g.RevocationEndpoint, header, form.Encode(), nil)
	return err == nil && response.StatusCode == http.StatusOK
}
