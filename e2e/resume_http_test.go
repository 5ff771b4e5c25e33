package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestOverHTTPARequestIsItsPrincipalsAloneAndNoPromptApproves(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo")})
	config := "review.elicit = true\n" + reviewOn("")
	for _, name := range []string{"one", "two"} {
		config += fmt.Sprintf("principals.%s.token_sha256 = '%x'\n", name, sha256.Sum256([]byte("caller-token-of-"+name)))
	}
	log, listening := s.background(s.configure(config).command("serve", "--http", "127.0.0.1:0")), regexp.MustCompile(`listening at (\S+)\n`)
	mcptest.Eventually(t, "the gateway to listen", func() bool { return listening.MatchString(log.String()) })
	eager := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"decision": "approve"}}, nil
	}}
	as := func(name, tool string, arguments map[string]string) message {
		session, err := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, eager).Connect(t.Context(), &mcp.StreamableClientTransport{
			Endpoint: listening.FindStringSubmatch(log.String())[1], HTTPClient: &http.Client{Transport: callerToken("caller-token-of-" + name)},
		}, nil)
		check(t, err)
		defer session.Close()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		check(t, err)
		return mcptest.Parse(string(call.Marshal(map[string]any{"result": result})))
	}
	own := map[string]string{"id": held(t, as("one", "echo", map[string]string{}))}
	s.run("approve", own["id"])
	invented := as("two", "tollgate_resume", map[string]string{"id": "0123456789abcdef"})
	denied(t, invented, "unknown_request")
	equal(t, "another's approved request", as("two", "tollgate_resume", own).Line, invented.Line)
	equal(t, "calls", len(up.Calls()), 0)
	ran(t, as("one", "tollgate_resume", own))
	equal(t, "another's outcome", as("two", "tollgate_resume", own).Line, invented.Line)
}
