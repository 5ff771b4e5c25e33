package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func loadIn(dir, text string) (*Config, error) {
	path := filepath.Join(dir, "tollgate.toml")
	if err := os.WriteFile(path, []byte("state = 'state'\n"+text), 0o600); err != nil {
		return nil, err
	}
	return Load(path)
}

func TestHTTPErrors(t *testing.T) {
	const oidc = "oidc.issuer = 'https://a.test'\noidc.audience = 'a'\n"
	for text, want := range map[string]string{
		"http.url = 'http://a.test'":                              `must start with "https://"`,
		"http.url = 'https://u:p@a.test'":                         "no user",
		"http.hosts = ['a.test:80']":                              "no scheme, port or wildcard",
		"http.origins = ['*']":                                    "not an origin",
		"http.origins = ['null']":                                 "not an origin",
		"http.origins = ['https://*.a.test']":                     "not an origin",
		"http.origins = ['https://a.test/app']":                   "not an origin",
		"http.cert = 'a.pem'":                                     "both cert and key",
		"http.max_rate = 0":                                       "1 or more",
		"anonymous = true\nhttp.tls_proxy = true":                 "this machine only",
		"anonymous = true\nhttp.url = 'https://a.test'":           "this machine only",
		"anonymous = true\nhttp.hosts = ['a.test']":               "this machine only",
		"oidc.issuer = 'https://a.test'":                          "no audience",
		"oidc.audience = 'a'":                                     "no issuer",
		"oidc = { issuer = 'http://a.test', audience = 'a' }":     `must start with "https://"`,
		oidc + "oidc.scopes = ['a b']":                            "cannot be an OAuth scope",
		"[principals.'oidc:a']":                                   "like one of the issuer's",
		"principals.anonymous.token_sha256 = 'a'":                 "the caller with no token",
		"[[rules]]\ndecision = 'deny'\nprincipals = ['oidc:a']":   "unknown principal",
		oidc + "[[rules]]\ndecision = 'deny'\nprincipals = ['a']": "unknown principal",
	} {
		if _, err := loadIn(t.TempDir(), text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, and not %q", text, err, want)
		}
	}
}

func TestLinesReadBack(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-z."'\\\]# é]{1,8}`)).Draw(t, "name")
		want := Principal{Scopes: rapid.SliceOf(rapid.String()).Draw(t, "scopes"), TokenSHA256: strings.Repeat("ab", 32)}
		lines, err := want.Lines(name)
		cfg, loadErr := loadIn(dir, lines)
		if (err == nil) != (loadErr == nil) {
			t.Fatalf("writing %q gives %v, and reading it %v", lines, err, loadErr)
		}
		if err == nil && (cfg.Principals[name].TokenSHA256 != want.TokenSHA256 || !slices.Equal(cfg.Principals[name].Scopes, want.Scopes)) {
			t.Fatalf("%q reads as %+v", lines, cfg.Principals)
		}
	})
}
