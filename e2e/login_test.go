package e2e

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testissuer"
)

const publicClient = `oauth.client_id = "public-app"`

// A guarded is a site whose server, "up", wants a token from a real OpenID provider.
type guarded struct {
	*site
	up       *remote
	issuer   *testissuer.Issuer
	audience atomic.Value // string: the one that the server wants
	scope    atomic.Value // string: likewise
	revoked  sync.Map     // tokens that the server refuses before their time
}

// newGuarded takes more lines for the server's table, in which $ISSUER stands for the provider.
func newGuarded(t *testing.T, config string, lines ...string) *guarded {
	s := &guarded{site: newSite(t), issuer: testissuer.Start(t)}
	provider, err := oidc.NewProvider(t.Context(), s.issuer.URL)
	check(t, err)
	verify := func(ctx context.Context, raw string, _ *http.Request) (*auth.TokenInfo, error) {
		token, err := provider.Verifier(&oidc.Config{ClientID: s.audience.Load().(string)}).Verify(ctx, raw)
		var claims struct{ Scope string }
		if _, revoked := s.revoked.Load("Bearer " + raw); err != nil || revoked || token.Claims(&claims) != nil {
			s.up.note("bad token")
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{UserID: token.Subject, Scopes: strings.Fields(claims.Scope), Expiration: token.Expiry}, nil
	}
	s.up = newRemote(t, mcp.StreamableHTTPOptions{}, func(r *remote, sdk http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/about", auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{Resource: r.root() + "/mcp", AuthorizationServers: []string{s.issuer.URL}}))
		mux.HandleFunc(remotePath, func(w http.ResponseWriter, req *http.Request) {
			options := &auth.RequireBearerTokenOptions{ResourceMetadataURL: r.root() + "/about", Scopes: []string{s.scope.Load().(string)}}
			auth.RequireBearerToken(verify, options)(sdk).ServeHTTP(w, req)
		})
		return mux
	})
	s.audience.Store(s.up.root() + "/mcp")
	s.scope.Store("read")
	s.url("up", s.up.address(), strings.ReplaceAll(strings.Join(lines, "\n"), "$ISSUER", s.issuer.URL)).configure(allowAll + "\n" + config)
	return s
}

// revokeTokens has the server refuse each token that it has seen.
func (s *guarded) revokeTokens() {
	for _, token := range s.up.sent("Authorization") {
		s.revoked.Store(token, true)
	}
}

var loginAddress = regexp.MustCompile(`(?m)^  (http\S+)\n`)

// attempt runs `login` as a user, whose browser is about to follow the redirect. It returns the command's output.
func (s *guarded) attempt(user string, browse func(redirect *url.URL, terminal io.Writer), args ...string) (string, error) {
	s.t.Helper()
	s.issuer.Set(func(settings *testissuer.Settings) { settings.User = user })
	var output transcript
	cmd := s.command(append([]string{"login", "up", "--no-browser"}, args...)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	terminal, err := cmd.StdinPipe()
	check(s.t, err)
	check(s.t, cmd.Start())
	defer time.AfterFunc(mcptest.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	s.t.Cleanup(func() { _ = cmd.Process.Kill() })
	mcptest.Eventually(s.t, "an address to open", func() bool {
		return loginAddress.MatchString(output.String()) || strings.Contains(output.String(), "tollgate: ")
	})
	if address := loginAddress.FindStringSubmatch(output.String()); address != nil {
		redirect, err := s.issuer.SignIn(address[1])
		check(s.t, err)
		browse(redirect, terminal)
	}
	err = cmd.Wait()
	return output.String(), err
}

func (s *guarded) visit(address *url.URL) (status int) {
	response, err := http.Get(address.String())
	check(s.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func (s *guarded) login(user string, args ...string) {
	s.t.Helper()
	if output, err := s.attempt(user, func(redirect *url.URL, _ io.Writer) { s.visit(redirect) }, args...); err != nil {
		s.t.Fatalf("login: %v\n%s", err, output)
	}
}

func withQuery(u *url.URL, name, value string) *url.URL {
	changed, query := *u, u.Query()
	query.Set(name, value)
	changed.RawQuery = query.Encode()
	return &changed
}

// expectNoSecrets looks for each token that the server was sent, in texts and in the state folder.
func (s *guarded) expectNoSecrets(texts ...string) {
	s.t.Helper()
	check(s.t, filepath.WalkDir(s.path("state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // SQLite's own files come and go
			texts = append(texts, string(content))
		}
		return err
	}))
	all := strings.Join(texts, "\n")
	for _, header := range append(s.up.sent("Authorization"), "hush", testissuer.ClientSecret, `"refresh_token"`) {
		if secret := strings.TrimPrefix(header, "Bearer "); secret != "" && strings.Contains(all, secret) {
			s.t.Errorf("%.40q is in the output or the state folder", secret)
		}
	}
}

func TestLoginAndLogout(t *testing.T) {
	s := newGuarded(t, "", publicClient)
	contains(t, s.fails("check"), "asks for a login", "`tollgate login up`")
	contains(t, s.run("logout", "up"), "no login")
	if _, err := os.Stat(s.path("state")); err == nil {
		t.Error("check or logout made a state folder")
	}
	s.login("ana")
	contains(t, s.run("check"), "up: 5 tools")
	g := s.serve()
	equal(t, "the user", ran(t, g.Call("whoami", "{}")), "ana")

	s.login("bo")
	mcptest.Eventually(t, "the new login", func() bool { return ran(t, g.Call("whoami", "{}")) == "bo" })
	s.expectNoSecrets(g.stderr.String())

	contains(t, s.run("logout", "up"), "Logged out")
	mcptest.Eventually(t, "the logout", func() bool { return g.Call("whoami", "{}").Decision("outcome") != "" })
	contains(t, failed(t, g.Call("whoami", "{}"), "not_sent"), "`tollgate login up`")
}

func init() {
	peers["browser"] = func(address string) {
		if response, err := http.Get(address); err == nil { // else the login waits, and the test fails
			response.Body.Close()
		}
	}
}

func TestLoginOpensTheBrowser(t *testing.T) {
	s := newGuarded(t, "", publicClient)
	s.env = append(s.env, "BROWSER="+self(t)+" browser %s")
	contains(t, s.output(s.binary, "-c", s.path("tollgate.toml"), "login", "up", "--json"), `"scopes":["offline_access","read"],"renewable":true`)
}

func TestALoginEndsTheBackOff(t *testing.T) {
	s := newGuarded(t, "", publicClient)
	g := s.serve()
	equal(t, "tools", len(g.Tools()), 0)
	g.awaitLog("`tollgate login up`", 1)
	refused(t, g.Call("whoami", "{}"), -32602, "is not available", "`tollgate login up`")
	g.awaitLog("12.8s", 1)
	nextTry := time.Now().Add(11 * time.Second) // or later: the log is not read at once
	s.login("ana")
	g.Notification("notifications/tools/list_changed")
	equal(t, "the user", ran(t, g.Call("whoami", "{}")), "ana")
	equal(t, "the pause was cut short", time.Now().Before(nextTry), true)
}

func TestTheRedirectIsCheckedAndMayBePasted(t *testing.T) {
	s := newGuarded(t, "", `oauth = { client_id = "app", client_secret = "`+testissuer.ClientSecret+`", issuer = "$ISSUER" }`)
	output, err := s.attempt("ana", func(redirect *url.URL, _ io.Writer) { s.visit(withQuery(redirect, "iss", s.up.root())) })
	equal(t, "failure, and codes sent", []any{err != nil, s.issuer.Count("authorization_code")}, []any{true, 0})
	contains(t, output, "did not come from")

	output, err = s.attempt("ana", func(redirect *url.URL, terminal io.Writer) {
		stray := withQuery(withQuery(redirect, "state", "another"), "code", "another")
		equal(t, "the status for another state", s.visit(stray), http.StatusBadRequest)
		fmt.Fprintf(terminal, "%v\n %v \r\n", stray, redirect)
	})
	check(t, err)
	contains(t, output, "not this login's redirect", `Logged in to up for the principal "local"`)
	g := s.serve()
	ran(t, g.Call("whoami", "{}"))
	s.revokeTokens()
	ran(t, g.Call("whoami", "{}"))
	s.expectNoSecrets(output, g.stderr.String())
}

func TestAnExpiredTokenIsRefreshedAndNotSent(t *testing.T) {
	s := newGuarded(t, "", publicClient)
	s.issuer.Set(func(settings *testissuer.Settings) { settings.Lifetime = 3 * time.Second })
	s.login("ana")
	s.issuer.Set(func(settings *testissuer.Settings) { settings.Lifetime = time.Hour })
	time.Sleep(3 * time.Second)
	ran(t, s.serve().Call("whoami", "{}"))
	equal(t, "refreshes, and bad tokens", []int{s.issuer.Count("refresh_token"), s.up.times("bad token")}, []int{1, 0})
}

func TestOneRefreshServesAllWaitersInAllProcesses(t *testing.T) {
	s := newGuarded(t, "", publicClient)
	s.login("ana")
	gateways := []*gateway{s.serve(), s.serve()}
	for round := range 4 {
		if round > 0 {
			s.revokeTokens()
		}
		var calls []mcptest.Pending
		for i := range 64 {
			calls = append(calls, gateways[i%2].BeginCall("whoami", "{}"))
		}
		for _, call := range calls {
			ran(t, call.Wait())
		}
		equal(t, "refreshes, and calls", []int{s.issuer.Count("refresh_token"), s.up.times("whoami")}, []int{round, 64 * (round + 1)})
	}
}

func TestWhenATokenCannotBeRenewed(t *testing.T) {
	s := newGuarded(t, "", publicClient)
	s.login("ana")
	g := s.serve()
	notSent := func(words ...string) {
		t.Helper()
		contains(t, failed(t, g.Call("whoami", "{}"), "not_sent"), words...)
	}
	ran(t, g.Call("whoami", "{}"))

	s.revokeTokens()
	s.issuer.Set(func(settings *testissuer.Settings) { settings.Down = true })
	notSent("HTTP 503")
	s.issuer.Set(func(settings *testissuer.Settings) { settings.Down = false })
	ran(t, g.Call("whoami", "{}"))

	right, before := s.audience.Swap("another"), s.issuer.Count("refresh_token")
	notSent("audience", "`tollgate login up`")
	equal(t, "refreshes for one call", s.issuer.Count("refresh_token")-before, 1)
	s.audience.Store(right)

	s.scope.Store("write")
	notSent("`tollgate login up --scope write`")
	s.login("ana", "--scope", "write")
	mcptest.Eventually(t, "the new scope", func() bool { return g.Call("whoami", "{}").Text() == "ana" })
	s.scope.Store("read")
	ran(t, g.Call("whoami", "{}"))

	s.revokeTokens()
	s.issuer.RevokeGrants()
	before = s.issuer.Count("refresh_token")
	notSent("revoked", "`tollgate login up`")
	notSent("revoked")
	contains(t, s.fails("check"), "revoked", "`tollgate login up`")
	equal(t, "tries of the dead token", s.issuer.Count("refresh_token")-before, 1)
	s.login("ana")
	ran(t, g.Call("whoami", "{}"))
	equal(t, "calls that ran", s.up.times("whoami"), 5)
	s.expectNoSecrets(g.stderr.String())
}

func TestALoginStaysWithItsURL(t *testing.T) {
	s := newGuarded(t, "", publicClient)
	s.login("ana")
	other := newRemote(t, mcp.StreamableHTTPOptions{}, nil)
	s.servers = ""
	s.url("up", other.address(), publicClient).configure(allowAll).run("check")
	equal(t, "tokens", other.sent("Authorization"), []string{""})
}

func TestClientCredentials(t *testing.T) {
	s := newGuarded(t, "", `oauth = { grant = "client_credentials", client_id = "robot", client_secret = "${SECRET}", issuer = "$ISSUER" }`)
	s.env = append(s.env, "SECRET=hush-wrong")
	contains(t, s.fails("check"), "invalid_client", "[servers.up.oauth]")
	s.env = append(s.env, "SECRET="+testissuer.ClientSecret)
	contains(t, s.fails("login", "up", "--no-browser"), "need no login")
	g := s.serve()
	equal(t, "the user", ran(t, g.Call("whoami", "{}")), "robot")
	s.revokeTokens()
	before := s.issuer.Count("client_credentials")
	var calls []mcptest.Pending
	for range 32 {
		calls = append(calls, g.BeginCall("whoami", "{}"))
	}
	for _, call := range calls {
		ran(t, call.Wait())
	}
	equal(t, "new tokens", s.issuer.Count("client_credentials")-before, 1)
	s.expectNoSecrets(g.stderr.String())
	g.stop()

	named, before := testissuer.Start(t), s.issuer.Count(testissuer.TokenPath)
	s.write("tollgate.toml", strings.ReplaceAll(s.read("tollgate.toml"), s.issuer.URL, named.URL))
	contains(t, s.fails("check"), "not from its `oauth.issuer`")
	equal(t, "secrets sent to the issuer that only the server names", s.issuer.Count(testissuer.TokenPath), before)
}
