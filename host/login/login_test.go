package login

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// A mock is a server and its issuer in one, for what a real provider would not do. $ROOT stands for its address.
type mock struct {
	*httptest.Server
	visits  atomic.Int32
	revoked atomic.Value // the form that /revoke was sent
}

func newMock(t *testing.T, changes map[string]string) *mock {
	pages := map[string]string{
		"/.well-known/oauth-protected-resource": `{"resource":"$ROOT","authorization_servers":["$ROOT/tenant"]}`,
		"/tenant/.well-known/openid-configuration": `{"issuer":"$ROOT/tenant","authorization_endpoint":"$ROOT/authorize","token_endpoint":"$ROOT/token",
			"registration_endpoint":"$ROOT/register","revocation_endpoint":"$ROOT/revoke","code_challenge_methods_supported":["S256"]}`,
		"/register": `{"client_id":"new","client_secret":"hush-client","token_endpoint_auth_method":"client_secret_post"}`,
		"/token":    `{"access_token":"hush-access","refresh_token":"hush-refresh","token_type":"bearer"}`,
		"/revoke":   "{}",
	}
	m := &mock{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.visits.Add(1)
		page := pages[r.URL.Path]
		for old, replacement := range changes {
			if !strings.HasPrefix(old, "/") { // else it names a whole page
				page = strings.Replace(page, old, replacement, 1)
			}
		}
		page = strings.ReplaceAll(cmp.Or(changes[r.URL.Path], page), "$ROOT", "http://"+r.Host)
		if _ = r.ParseForm(); r.URL.Path == "/revoke" {
			m.revoked.Store(r.PostForm.Encode())
		}
		w.Header().Set("Content-Type", "application/json")
		if to, moved := strings.CutPrefix(page, "-> "); moved {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		} else if page == "" {
			http.NotFound(w, r)
		} else {
			_, _ = io.WriteString(w, page)
		}
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mock) account() Account {
	return Account{Server: &config.Server{Name: "up", URL: m.URL + "/hush-path?hush-query"}, Principal: "local"}
}

// agreeing is a person who pastes a good redirect at once.
func agreeing() Person {
	pasted := make(chan string, 1)
	return Person{Pasted: pasted, Visit: func(address string) {
		u, _ := url.Parse(address)
		pasted <- u.Query().Get("redirect_uri") + "?code=c&state=" + u.Query().Get("state")
	}}
}

func TestRegistrationAndRevocation(t *testing.T) {
	m, state := newMock(t, nil), t.TempDir()
	if summary, err := m.account().In(t.Context(), config.Storage{State: state}, agreeing(), nil); err != nil || !summary.Renewable {
		t.Fatal(summary, err)
	}
	found, revoked, err := m.account().Out(t.Context(), config.Storage{State: state})
	if form := m.revoked.Load(); !found || !revoked || err != nil || form != "client_id=new&client_secret=hush-client&token=hush-refresh" {
		t.Error(found, revoked, err, form)
	}
}

func TestATokenThatIsDueIsRenewedOrElseStillUsed(t *testing.T) {
	for answer, want := range map[string]string{`{"access_token":"new","expires_in":3600}`: "new", `{"error":"temporarily_unavailable"}`: "old"} {
		m, keeper := newMock(t, map[string]string{"/token": answer}), NewKeeper()
		minter, _ := permit.New()
		store, err := ledger.Open(t.Context(), config.Storage{State: t.TempDir()}, minter)
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		keeper.Store = store
		account := m.account()
		due := grant{ID: "1", URL: account.Server.URL, TokenEndpoint: m.URL + "/token", Access: "old", Refresh: "kept", Renew: time.Now().Add(-time.Second), Expires: time.Now().Add(time.Hour)}
		if _, err := account.update(t.Context(), store, func(grant) (grant, error) { return due, nil }); err != nil {
			t.Fatal(err)
		}
		g, err := (&tokens{Account: account, keeper: keeper}).current(t.Context())
		if err != nil || g.Access != want || g.Refresh != "kept" || want == "new" && g.Expires.Sub(g.Renew) != time.Minute {
			t.Errorf("after %s: %+v, %v", answer, g, err)
		}
	}
}

func TestBadMetadataAndAnswers(t *testing.T) {
	elsewhere := newMock(t, nil)
	const own = "/.well-known/oauth-protected-resource"
	for _, c := range []struct{ part, replacement, want string }{
		{`"resource":"$ROOT"`, `"resource":"` + elsewhere.URL + `"`, "another resource"},
		{`"resource":"$ROOT"`, `"resource":"$ROOT/hush"`, "another resource"},
		{`"issuer":"$ROOT/tenant"`, `"issuer":"` + elsewhere.URL + `"`, "another issuer"},
		{`"issuer"`, `"padding":"` + strings.Repeat("x", maxDocument) + `","issuer"`, "no OAuth metadata"},
		{`"issuer"`, `"token_endpoint":"` + elsewhere.URL + `","issuer"`, "no OAuth metadata"},
		{`"S256"`, `"plain"`, "PKCE"},
		{"$ROOT/authorize", "javascript:void(0)", "not an https URL"},
		{"$ROOT/register", "", "set client_id"},
		{"/register", `{"error":"invalid_redirect_uri"}`, "invalid_redirect_uri"},
		{own, "-> " + strings.Replace(elsewhere.URL, "http", "https", 1), "no OAuth metadata"},
		{own, "-> " + own, "no OAuth metadata"},
		{"/token", "-> " + elsewhere.URL, "HTTP 307"},
		{"/token", `{"error":"hush-code","error_description":"hush-client is wrong"}`, "gave no token"},
		{"/token", `{"access_token":"hush","token_type":"DPoP"}`, "no bearer token"},
		{"/token", `{"access_token":"hush\n"}`, "no bearer token"},
	} {
		_, err := newMock(t, map[string]string{c.part: c.replacement}).account().In(t.Context(), config.Storage{State: t.TempDir()}, agreeing(), nil)
		if text := fmt.Sprint(err); !strings.Contains(text, c.want) || strings.Contains(text, "hush") {
			t.Errorf("with %.80s: got %v, want %s", c.replacement, err, c.want)
		}
	}
	if n := elsewhere.visits.Load(); n > 0 {
		t.Errorf("%d requests went to the other server", n)
	}
}

func TestAServerWithNoMetadataIsItsOwnIssuerAtTheDefaultPaths(t *testing.T) {
	for challenge, want := range map[string]string{"Bearer": "<nil>", "": "<nil>", `Basic realm="a"`: "no OAuth metadata"} {
		m := newMock(t, nil)
		early := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/register" || r.URL.Path == "/token" {
				m.Config.Handler.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Www-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		}))
		defer early.Close()
		account, person := Account{Server: &config.Server{Name: "up", URL: early.URL + "/v1/mcp"}}, agreeing()
		paste := person.Visit
		person.Visit = func(address string) {
			if paste(address); !strings.HasPrefix(address, early.URL+"/authorize?") || !strings.Contains(address, "code_challenge_method=S256") {
				t.Errorf("the person was sent to %s", address)
			}
		}
		if _, err := account.In(t.Context(), config.Storage{State: t.TempDir()}, person, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("after the challenge %q: got %v, want %s", challenge, err, want)
		}
	}
}

func TestARemoteServerCannotLeadToThisMachine(t *testing.T) {
	local := newMock(t, nil)
	remote := web{server: &url.URL{Scheme: "https", Host: "server.test"}} // which is never asked
	for _, address := range []string{local.URL, strings.Replace(local.URL, "http", "https", 1)} {
		if _, err := first[issuerMetadata](t.Context(), remote, address); !errors.Is(err, errNotPublic) {
			t.Errorf("%s: %v", address, err)
		}
	}
	// As if a public name had resolved to it.
	if _, err := publicOnly().DialContext(t.Context(), "tcp", local.Listener.Addr().String()); !errors.Is(err, errNotPublic) {
		t.Errorf("the dial: %v", err)
	}
	remote.trusted = true
	if _, err := first[issuerMetadata](t.Context(), remote, local.URL); err != nil || local.visits.Load() != 1 {
		t.Errorf("only the issuer that the config names should have been asked: %d visits, %v", local.visits.Load(), err)
	}
}

func TestIsPublic(t *testing.T) {
	for addresses, want := range map[string]bool{
		"203.0.113.7 2001:db8::1 64:ff9b::203.0.113.7": true,
		"127.0.0.2 ::1 0.0.0.0 :: 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 fd00::1 fe80::1%eth0 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 224.0.0.1": false,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %v", address, want)
			}
		}
	}
}

func TestCommandQuotesThePrincipal(t *testing.T) {
	account := Account{Server: &config.Server{Name: "up"}, Principal: "ana's $HOME x"}
	if got, want := account.Command("a:b"), `tollgate login up --principal 'ana'\''s $HOME x' --scope a:b`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzChallenge(f *testing.F) {
	f.Add(`Bearer realm="a, scope=b", error = invalid_token`, `x\"y`)
	f.Add(`Negotiate YQ==, Basic`, "")
	f.Fuzz(func(t *testing.T, header, value string) {
		challengeIn(http.Header{"Www-Authenticate": {header}})
		value = strings.ToValidUTF8(value, "")
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
		c := challengeIn(http.Header{"Www-Authenticate": {"Basic realm=" + quoted + ", bearer Scope=" + quoted + ",error=e", "DPoP scope=other"}})
		if c.otherScheme || len(c.params) != 2 || c.params["scope"] != value || c.params["error"] != "e" {
			t.Errorf("%q came back as %+v", value, c)
		}
	})
}
