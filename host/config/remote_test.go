package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestRemoteServers(t *testing.T) {
	const secure, plain = "[servers.a]\nurl = 'https://a.test/hush'\n", "[servers.a]\nurl = 'http://a.test/hush'\n"
	const client = "oauth.client_id = 'c'\noauth.client_secret = 'hush'\n"
	path := filepath.Join(scratchHome(t), "t.toml")
	for content, want := range map[string]string{ // "" if it loads
		plain: "",
		plain + "headers.A = 'hush'\nplain_http = true":                                         "",
		"servers.a = { url = 'http://localhost:1', headers.A = 'hush' }":                        "",
		"servers.a = { url = 'http://[::1]:1', oauth = {} }":                                    "",
		secure + client + "oauth.issuer = 'https://i.test'\noauth.grant = 'client_credentials'": "",

		plain + "headers.A = 'hush'":                                       "plain_http = true",
		"servers.a.url = 'http://me:hush@a.test'":                          "plain_http = true",
		"servers.a = { url = 'http://localhost.a.test', headers.A = 'a' }": "plain_http = true",
		"servers.a.url = 'https://:1/hush'":                                "write it in full",
		plain + "plain_http = true\noauth = {}":                            "use an https url",
		secure + "headers.x-idempotency-key = 'hush'":                      "safe to repeat",
		secure + "headers.mcp-session-id = 'hush'":                         "writes the header",
		secure + "headers.authorization = 'hush'\noauth = {}":              "keep one",
		secure + client: "add issuer",
		secure + client + "oauth.issuer = 'http://i.test'": "issuer must",
		secure + client + "oauth.issuer = ''":              "issuer must",
		secure + "oauth.client_secret = 'hush'":            "add client_id",
		secure + "oauth.grant = 'client_credentials'":      "needs the client's credentials",
		secure + "oauth.grant = 'client-credentials'":      `did you mean "client_credentials"?`,
		secure + "oauth.scopes = ['a b']":                  "cannot be an OAuth scope",
		secure + "oauth.redirect_port = 65536":             "there is no port",
		aServer + "oauth = {}":                             "has no url",
	} {
		_, err := Load(write(t, path, content))
		if want == "" && err == nil {
			continue
		} else if want == "" || err == nil || strings.Contains(err.Error(), "hush") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q gives %v, want %q", content, err, want)
		} else {
			wantError(t, err, want)
		}
	}
}
