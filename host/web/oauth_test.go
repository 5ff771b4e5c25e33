package web_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/tollgate-mcp/tollgate/internal/testissuer"
)

const audience = "https://gate.test/mcp"

func trusting(issuer *testissuer.Issuer, audience string) string {
	return fmt.Sprintf("[oidc]\nissuer = %q\naudience = %q\n", issuer.URL, audience)
}

// The client knows only the endpoint's URL and its own id, and finds the rest from the challenge.
func TestClientSignsIn(t *testing.T) {
	issuer, g := testissuer.Start(t), start(t, principal("ci"))
	g.reload(trusting(issuer, g.url) + writesNeedScope)
	handler := must(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		PreregisteredClient: &oauthex.ClientCredentials{ClientID: "public-app"}, RedirectURL: g.url + "/unused",
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			back := must(issuer.SignIn(args.URL)).Query()
			return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, nil
		},
	}))
	transport := &mcp.StreamableClientTransport{Endpoint: g.url, OAuthHandler: handler}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), transport, nil))
	defer session.Close()
	contains(t, agent{session}.call("write", "written"), "written")
	if e := g.events("decision"); len(e) != 1 || e[0].Principal != "oidc:ana" {
		t.Errorf("the decisions are %+v", e)
	}
}

func TestMetadataUsesThePublicURL(t *testing.T) {
	issuer := testissuer.Start(t)
	g := start(t, trusting(issuer, audience)+"scopes = ['a', 'b']\n[http]\nurl = 'https://gate.test/tools/mcp'\n"+writesNeedScope)
	const want = `Bearer realm="tollgate", resource_metadata="https://gate.test/.well-known/oauth-protected-resource/tools/mcp", scope="a b"`
	if got := g.post("", "echo", "").is(t, 401).Header.Get("WWW-Authenticate"); got != want {
		t.Errorf("the challenge is %s", got)
	}
	base := strings.Replace(g.url, "/mcp", "/.well-known/oauth-protected-resource", 1)
	for _, path := range []string{"", "/mcp", "/tools/mcp"} {
		read(g.open("GET", base+path, "", nil)).is(t, 200, `"resource":"https://gate.test/tools/mcp"`, `"authorization_servers":["`+issuer.URL+`"]`, `"scopes_supported":["a","b"]`)
	}
	read(g.open("GET", base+"/other", "", nil)).is(t, 404)
}

func TestBadAccessTokens(t *testing.T) {
	t.Parallel()
	issuer := testissuer.Start(t)
	g := start(t, trusting(issuer, audience))
	signed := func(changes map[string]any) string {
		claims := map[string]any{"iss": issuer.URL, "aud": audience, "sub": "ana", "exp": time.Now().Add(time.Hour).Unix()}
		maps.Copy(claims, changes)
		maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
		return issuer.Sign(claims)
	}
	good, other := strings.Split(signed(nil), "."), strings.Split(signed(map[string]any{"sub": "bob"}), ".")
	hmac := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}, nil))

	// An ID token passes every other check where the client's id is the audience.
	app := oauth2.Config{ClientID: audience, ClientSecret: testissuer.ClientSecret, RedirectURL: g.url, Scopes: []string{"openid"}}
	app.Endpoint = oauth2.Endpoint{AuthURL: issuer.URL + testissuer.AuthorizePath, TokenURL: issuer.URL + testissuer.TokenPath}
	idToken := must(app.Exchange(t.Context(), must(issuer.SignIn(app.AuthCodeURL("s"))).Query().Get("code"))).Extra("id_token").(string)

	wrongAudience := issuer.Token("ci", "https://other.test/mcp")
	issuer.Set(func(s *testissuer.Settings) { s.Lifetime = 0 })
	for name, c := range map[string]struct{ token, reason string }{
		"wrong audience":  {wrongAudience, "expected audience"},
		"no audience":     {signed(map[string]any{"aud": nil}), "expected audience"},
		"expired":         {issuer.Token("ci", audience), "expired"},
		"no expiry":       {signed(map[string]any{"exp": nil}), "expired"},
		"not yet valid":   {signed(map[string]any{"nbf": time.Now().Add(time.Hour).Unix()}), "not before"},
		"wrong issuer":    {signed(map[string]any{"iss": "https://other.test"}), "different provider"},
		"another's key":   {testissuer.Start(t).Token("ci", audience), "signature"},
		"swapped payload": {good[0] + "." + other[1] + "." + good[2], "signature"},
		"alg none":        {base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + good[1] + ".", "public-key algorithm"},
		"alg HS256":       {must(must(hmac.Sign(must(base64.RawURLEncoding.DecodeString(good[1])))).CompactSerialize()), "public-key algorithm"},
		"ID token":        {idToken, "ID token"},
		"no subject":      {signed(map[string]any{"sub": nil}), "is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			g.post(c.token, "echo", "").is(t, 401, `error="invalid_token"`, "resource_metadata=", c.reason)
		})
	}
	if g.saw("started") != 0 || strings.Contains(g.log.String(), "eyJ") {
		t.Error("a server started, or a token is in the log")
	}
	g.post(strings.Join(good, "."), "echo", "hello").is(t, 200, "hello")
}

func TestRulesSelectTheIssuersPrincipals(t *testing.T) {
	issuer := testissuer.Start(t)
	g := start(t, "anonymous = true\n"+trusting(issuer, audience)+principal("ana")+writesNeedScope+
		"[[rules]]\nprincipals = ['oidc:bob', 'group:interns', 'ana', 'local', 'anonymous']\ntools = ['echo']\ndecision = 'deny'")
	for _, subject := range []string{"ana", "local", "anonymous", "group:interns", "oidc:bob"} {
		g.post(issuer.Token(subject, audience), "echo", "hello").is(t, 200, "hello")
	}
	g.post(issuer.Token("bob", audience), "echo", "").is(t, 200, "Unknown tool")
	g.post(issuer.Token("ana", audience, "other", "notes:write"), "write", "written").is(t, 200, "written")
	g.post(issuer.Token("ana", audience, "other"), "write", "").is(t, 200, "Unknown tool")
	issuer.Set(func(s *testissuer.Settings) { s.Claims = map[string]any{"groups": []string{"staff", "interns"}} })
	g.post(issuer.Token("ana", audience), "echo", "").is(t, 200, "Unknown tool")
}

func TestKeyRotation(t *testing.T) {
	t.Parallel()
	issuer := testissuer.Start(t)
	g := start(t, trusting(issuer, audience))
	first := issuer.Token("ci", audience)
	g.post(first, "echo", "").is(t, 200)
	issuer.RotateKey(true)
	g.post(issuer.Token("ci", audience), "echo", "").is(t, 200)
	g.post(first, "echo", "").is(t, 200)
	issuer.RotateKey(false)
	g.post(issuer.Token("ci", audience), "echo", "").is(t, 200)

	before, began := issuer.Count(testissuer.KeysPath), time.Now()
	var requests sync.WaitGroup
	for range 25 {
		requests.Go(func() { g.post(first, "echo", "").is(t, 401) })
	}
	requests.Wait()
	if fetches, took := issuer.Count(testissuer.KeysPath)-before, time.Since(began); fetches > 1+int(took/(2*time.Second)) {
		t.Errorf("an unknown key caused %d fetches in %v", fetches, took)
	}
}

func TestIssuerDown(t *testing.T) {
	t.Parallel()
	issuer := testissuer.Start(t)
	token, unseen := issuer.Token("ci", audience), issuer.Token("other", audience)
	issuer.Set(func(s *testissuer.Settings) { s.Down = true })
	g := start(t, trusting(issuer, audience)+principal("ana"))
	g.post("ana-token", "echo", "hello").is(t, 200, "hello")
	g.post(token, "echo", "").is(t, 503, "Retry-After")
	issuer.Set(func(s *testissuer.Settings) { s.Down = false })
	g.post(token, "echo", "hello").is(t, 200, "hello")
	issuer.Set(func(s *testissuer.Settings) { s.Down = true })
	g.post(testissuer.Start(t).Token("ci", audience), "echo", "").is(t, 503)
	g.post(unseen, "echo", "hello").is(t, 200, "hello") // the failed fetch lost no key
}

func TestExpiryEndsWaitingButNotRunning(t *testing.T) {
	t.Parallel()
	issuer := testissuer.Start(t)
	g := start(t, trusting(issuer, audience)+writesNeedPerson)
	lasting := issuer.Token("ci", audience)
	session, lastingStreams := g.session(lasting), g.streams(lasting)
	issuer.Set(func(s *testissuer.Settings) { s.Lifetime = 3 * time.Second })
	brief := issuer.Token("ci", audience)
	g.send("POST", brief, `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "Mcp-Session-Id", session).is(t, 200) // a session outlives a token
	running := later(func() reply { return g.post(brief, "sleep", "3500ms") })
	held := later(func() reply { return g.post(brief, "write", "") })
	receive(t, g.streams(brief))
	receive(t, held).is(t, 200, `"verdict":"review"`)
	receive(t, running).is(t, 200, "slept")
	g.post(brief, "echo", "").is(t, 401, "expired")

	runtime.GC() // a pass that is in use is not cleaned up
	g.reload(trusting(issuer, audience))
	if g.post(lasting, "echo", "").is(t, 200); len(lastingStreams) != 0 {
		t.Error("a good token's stream ended")
	}
	g.reload(trusting(issuer, "https://other.test"))
	receive(t, lastingStreams)
	g.post(lasting, "echo", "").is(t, 401, "expected audience")
}
