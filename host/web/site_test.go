package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/front"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/internal/testissuer"
)

func load(t testing.TB, text string) *config.Config {
	path := filepath.Join(t.TempDir(), "tollgate.toml")
	if err := os.WriteFile(path, []byte("state = 'state'\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// unbound returns a server that believes it listens at an address, and has no socket.
func unbound(t testing.TB, addr, text string) *Server {
	at, err := resolve(addr)
	if err != nil {
		t.Fatal(err)
	}
	first, err := newSite(load(t, text), at)
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{address: at, ctx: t.Context(), log: slog.New(slog.DiscardHandler), routes: http.NewServeMux(), quotas: newQuotas()}
	first.directory = new(identity.Directory).Next(s.ctx, first.Config, s.log)
	s.site.Store(first)
	return s
}

func TestResolve(t *testing.T) {
	for text, want := range map[string]string{
		"8080": "127.0.0.1:8080", ":0": "127.0.0.1:0", "0.0.0.0:1": "0.0.0.0:1", "[::1]:1": "[::1]:1",
		"": "not an address", "localhost": "not an address", ":": "not an address", "http://localhost:1": "not an address", "70000": "invalid port",
	} {
		if at, err := resolve(text); err != nil && !strings.Contains(err.Error(), want) || err == nil && at.String() != want {
			t.Errorf("%q gives %v, %v", text, at, err)
		}
	}
}

func TestReloadOpensNoDoor(t *testing.T) {
	_, sum := identity.NewToken()
	ana := fmt.Sprintf("principals.ana.token_sha256 = %q\n", sum)
	for _, addr := range []string{"0.0.0.0:1", "[::]:1", "192.0.2.1:1"} {
		s := unbound(t, addr, ana+"http.tls_proxy = true")
		for text, want := range map[string]string{
			"anonymous = true": "would let in anyone",
			ana:                "clear text",
			"oidc = { issuer = 'https://issuer.test', audience = 'a' }": "clear text",
			ana + "http = { tls_proxy = true, max_connections = 5 }":    "restart it",
			ana + "http.url = '${TOLLGATE_TEST_UNSET}'":                 "is not set",
			"http.tls_proxy = true":                                     "<nil>",
		} {
			if _, err := s.Prepare(load(t, text)); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("at %s, %q gives %v", addr, text, err)
			}
		}
	}
}

// BenchmarkAdmission measures all that stands between net/http and the endpoint.
func BenchmarkAdmission(b *testing.B) {
	issuer := testissuer.Start(b)
	static, sum := identity.NewToken()
	s := unbound(b, "1", fmt.Sprintf("principals.ana.token_sha256 = %q\noidc = { issuer = %q, audience = 'a' }\nhttp.max_rate = 1_000_000_000", sum, issuer.URL))
	served := 0
	s.routes.HandleFunc(endpointPath, s.forCallers(func(context.Context, http.ResponseWriter, *http.Request, front.Principal) { served++ }))
	for name, token := range map[string]string{"static": static, "oidc": issuer.Token("ci", "a")} {
		b.Run(name, func(b *testing.B) {
			w, req, header := httptest.NewRecorder(), httptest.NewRequest("POST", "http://127.0.0.1:1/mcp", nil), []string{"Bearer " + token}
			for served = 0; b.Loop(); {
				req.Header["Authorization"] = header
				s.route(w, req)
			}
			if served != b.N {
				b.Fatalf("%d of %d were served: %s", served, b.N, w.Body)
			}
		})
	}
}
