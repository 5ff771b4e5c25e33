package identity

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestKeysAreFoundByEitherKindOfMetadata(t *testing.T) {
	for _, c := range []struct{ path, issuer, want string }{
		{"/tenant/.well-known/openid-configuration", "/tenant", "1 <nil>"},
		{"/.well-known/oauth-authorization-server/tenant", "/tenant", "1 <nil>"},
		{"/.well-known/oauth-authorization-server/tenant", "/tenant/", "calls itself"},
		{"/.well-known/oauth-authorization-server", "/tenant", "404"},
	} {
		mux := http.NewServeMux()
		mux.HandleFunc(c.path, func(w http.ResponseWriter, req *http.Request) {
			fmt.Fprintf(w, `{"issuer":"http://%s%s","jwks_uri":"http://%[1]s/keys"}`, req.Host, c.issuer)
		})
		mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"keys":[{"kty":"new"},{"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}]}`)
		})
		server := httptest.NewServer(mux)
		keys, err := fetchKeys(t.Context(), server.URL+"/tenant")
		if server.Close(); !strings.Contains(fmt.Sprint(len(keys), err), c.want) {
			t.Errorf("%s: got %d keys and %v, want %s", c.path, len(keys), err, c.want)
		}
	}
}
