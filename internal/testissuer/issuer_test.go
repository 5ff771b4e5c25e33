package testissuer

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

func TestCodeFlowAndRefresh(t *testing.T) {
	const resource = "https://gate.test/mcp"
	ctx, issuer := t.Context(), Start(t)
	provider, err := oidc.NewProvider(ctx, issuer.URL)
	if err != nil {
		t.Fatal(err)
	}
	app := &oauth2.Config{ClientID: "public-app", Endpoint: provider.Endpoint(), RedirectURL: "http://127.0.0.1:1/back", Scopes: []string{"read", "offline_access"}}
	app.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	verifier := oauth2.GenerateVerifier()
	exchange := func(proof string) (*oauth2.Token, error) {
		back, err := issuer.SignIn(app.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", resource)))
		if err != nil {
			t.Fatal(err)
		}
		return app.Exchange(ctx, back.Query().Get("code"), oauth2.VerifierOption(proof))
	}
	if _, err := exchange(oauth2.GenerateVerifier()); err == nil {
		t.Error("a code was exchanged with the wrong verifier")
	}
	first, err := exchange(verifier)
	if err != nil {
		t.Fatal(err)
	}
	refresh := func() (*oauth2.Token, error) {
		return app.TokenSource(ctx, &oauth2.Token{RefreshToken: first.RefreshToken}).Token()
	}
	second, err := refresh()
	if err != nil || second.RefreshToken == first.RefreshToken {
		t.Fatalf("the refresh token did not rotate: %v", err)
	}
	if _, err := refresh(); err == nil {
		t.Error("a refresh token worked twice")
	}
	revoked, err := http.PostForm(issuer.URL+"/revoke", url.Values{"client_id": {app.ClientID}, "token": {second.RefreshToken}})
	if err != nil || revoked.Body.Close() != nil || revoked.StatusCode != http.StatusOK {
		t.Fatalf("the revocation got %v, %v", revoked, err)
	}
	if _, err := app.TokenSource(ctx, &oauth2.Token{RefreshToken: second.RefreshToken}).Token(); err == nil {
		t.Error("a revoked refresh token worked")
	}
	for token, subject := range map[string]string{first.AccessToken: "ana", second.AccessToken: "ana", issuer.Token("ci", resource): "ci"} {
		if got, err := provider.Verifier(&oidc.Config{ClientID: resource}).Verify(ctx, token); err != nil || got.Subject != subject {
			t.Errorf("the token of %s: %+v, %v", subject, got, err)
		}
	}
}
