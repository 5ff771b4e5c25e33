// Package testissuer runs a real OpenID provider, that of github.com/zitadel/oidc, on loopback for tests.
// It has discovery, JWT access tokens, the code flow with PKCE, rotating refresh tokens and client credentials.
// A token's audience is the resource that was asked for (RFC 8707), and a user signs in with no page to fill in.
package testissuer

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/pkg/crypto"
	"github.com/zitadel/oidc/v3/pkg/op"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// Every client id is registered. One that starts with "public" has no secret and must use PKCE; the others have ClientSecret.
// A client may redirect to any port of 127.0.0.1 or localhost.
const ClientSecret = "client-secret"

// The paths of the provider's endpoints.
const (
	AuthorizePath = "/authorize"
	TokenPath     = "/oauth/token"
	KeysPath      = "/keys"
)

// Settings are what a test may change while the provider runs.
type Settings struct {
	User     string         // who signs in; "ana" at first
	Lifetime time.Duration  // of access tokens; an hour at first. With 0 they have expired when they arrive
	Claims   map[string]any // added to access tokens
	Down     bool           // every request gets 503
}

// An Issuer is one running provider.
type Issuer struct {
	URL string
	t   testing.TB

	mu       sync.Mutex
	settings Settings
	keys     []signingKey      // the last one signs
	grants   map[string]*grant // by id, code and refresh token
	counts   map[string]int
}

// Start runs a provider until the test ends.
func Start(t testing.TB) *Issuer {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	i := &Issuer{
		URL: "http://" + server.Listener.Addr().String(), t: t,
		settings: Settings{User: "ana", Lifetime: time.Hour}, grants: map[string]*grant{}, counts: map[string]int{},
	}
	i.RotateKey(false)
	provider, err := op.NewProvider(&op.Config{CodeMethodS256: true, AuthMethodPost: true, GrantTypeRefreshToken: true},
		storage{Issuer: i}, op.StaticIssuer(i.URL), op.WithAllowInsecure(), op.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_ = req.ParseForm() // the provider reports a bad form
		i.mu.Lock()
		i.counts[req.URL.Path]++
		i.counts[req.Form.Get("grant_type")]++
		down := i.settings.Down
		i.mu.Unlock()
		if down {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		provider.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), resourceKey{}, req.Form["resource"])))
	})
	server.Start()
	t.Cleanup(server.Close)
	return i
}

// Set changes the settings.
func (i *Issuer) Set(change func(*Settings)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change(&i.settings)
}

// Count returns how many requests there were for a path, or for a grant type such as "refresh_token".
func (i *Issuer) Count(pathOrGrantType string) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.counts[pathOrGrantType]
}

// RevokeGrants voids all codes and refresh tokens, so that users must sign in again.
func (i *Issuer) RevokeGrants() {
	i.mu.Lock()
	defer i.mu.Unlock()
	clear(i.grants)
}

// RotateKey signs with a new key from now on, and either goes on publishing the old ones or withdraws them.
func (i *Issuer) RotateKey(keepOld bool) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		i.t.Fatal(err)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if !keepOld {
		i.keys = nil
	}
	i.keys = append(i.keys, signingKey{rand.Text(), key})
}

// Token gets an access token by client credentials. Its subject is the client.
func (i *Issuer) Token(client, audience string, scopes ...string) string {
	i.t.Helper()
	token, err := (&clientcredentials.Config{
		ClientID: client, ClientSecret: ClientSecret, TokenURL: i.URL + TokenPath, Scopes: scopes,
		EndpointParams: url.Values{"resource": {audience}}, AuthStyle: oauth2.AuthStyleInHeader,
	}).Token(i.t.Context())
	if err != nil {
		i.t.Fatal(err)
	}
	return token.AccessToken
}

// SignIn acts as the browser of a user who agrees. It returns the client's redirect URL, with code and state, and does not visit it.
func (i *Issuer) SignIn(authorizationURL string) (*url.URL, error) {
	browser := &http.Client{CheckRedirect: func(req *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(req.URL.String(), i.URL+"/") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	page, err := browser.Get(authorizationURL)
	if err != nil {
		return nil, err
	}
	defer func() { _ = page.Body.Close() }()
	return page.Location()
}

// Sign returns a JWT under the current key, for claims that no grant would give.
func (i *Issuer) Sign(claims map[string]any) string {
	i.t.Helper()
	key, _ := storage{Issuer: i}.SigningKey(i.t.Context()) // there always is one
	signer, err := op.SignerFromKey(key)
	if err != nil {
		i.t.Fatal(err)
	}
	token, err := crypto.Sign(claims, signer)
	if err != nil {
		i.t.Fatal(err)
	}
	return token
}

type signingKey struct {
	id  string
	key *rsa.PrivateKey
}

func (k signingKey) ID() string                                { return k.id }
func (k signingKey) Key() any                                  { return k.key }
func (signingKey) SignatureAlgorithm() jose.SignatureAlgorithm { return jose.RS256 }

type publicKey struct{ signingKey }

func (k publicKey) Key() any                         { return &k.key.PublicKey }
func (publicKey) Algorithm() jose.SignatureAlgorithm { return jose.RS256 }
func (publicKey) Use() string                        { return "sig" }
