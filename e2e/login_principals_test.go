package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// callerToken is a transport that sends it.
type callerToken string

func (token callerToken) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(req)
}

func TestEachPrincipalHasItsOwnLogin(t *testing.T) {
	var principals string
	for _, name := range []string{"one", "two", "three"} {
		principals += fmt.Sprintf("principals.%s.token_sha256 = '%x'\n", name, sha256.Sum256([]byte("caller-token-of-"+name)))
	}
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared=", shared), func(t *testing.T) {
			s := newGuarded(t, principals, publicClient, fmt.Sprint("shared = ", shared))
			s.login("owner")
			want := map[string]string{"one": "owner", "two": "owner", "three": "owner"}
			if shared {
				contains(t, s.fails("login", "up", "--no-browser", "--principal", "one"), "one login for all")
			} else {
				s.login("ana", "--principal", "one")
				s.login("bo", "--principal", "two")
				want = map[string]string{"one": "ana", "two": "bo", "three": ""}
			}
			log, listening := s.background(s.command("serve", "--http", "127.0.0.1:0")), regexp.MustCompile(`listening at (\S+)\n`)
			mcptest.Eventually(t, "the gateway to listen", func() bool { return listening.MatchString(log.String()) })
			got := map[string]string{}
			for name := range want {
				session, err := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{
					Endpoint: listening.FindStringSubmatch(log.String())[1], HTTPClient: &http.Client{Transport: callerToken("caller-token-of-" + name)},
				}, nil)
				check(t, err)
				got[name] = ""
				if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "whoami"}); err == nil {
					got[name] = result.Content[0].(*mcp.TextContent).Text
				}
				check(t, session.Close())
			}
			equal(t, "users", got, want)
			if !shared {
				mcptest.Eventually(t, "the command on stderr", func() bool { return strings.Contains(log.String(), "`tollgate login up --principal three`") })
			}
			s.up.mu.Lock()
			defer s.up.mu.Unlock()
			lacks(t, fmt.Sprint(s.up.headers), "caller-token")
		})
	}
}
