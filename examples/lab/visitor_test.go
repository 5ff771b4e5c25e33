package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func TestMain(m *testing.M) {
	os.Unsetenv("AI_BASE_URL")
	testenv.RunAtHome(m)
}

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type bearer string

func (token bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(req)
}

// A visitor has a lab, the official SDK's client as its agent, and the lead as its reviewer.
type visitor struct {
	*lab
	t      *testing.T
	origin string
	client *mcp.ClientSession
	lead   *host.Reviewer
}

func visit(t *testing.T) *visitor {
	t.Helper()
	v := &visitor{lab: must(open(t.Context(), t.TempDir(), nil)), t: t}
	ctx, stop := context.WithCancel(context.Background())
	listening, served := make(chan string, 1), make(chan error, 1)
	go func() { served <- v.ListenAndServe(ctx, "0", func(url string) { listening <- url }) }()
	select {
	case err := <-served:
		t.Fatal(err)
	case url := <-listening:
		v.origin = strings.TrimSuffix(url, "/mcp")
		transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(v.tokens[agent])}}
		v.client = must(mcp.NewClient(&mcp.Implementation{Name: "visitor", Version: "1"}, nil).Connect(ctx, transport, nil))
	}
	t.Cleanup(func() {
		v.client.Close()
		stop()
		<-served
		v.Close()
	})
	v.lead = must(v.reviewer(ctx, lead))
	return v
}

// with returns a scenario, counted from 1, with some arguments replaced. Nil removes one.
func (v *visitor) with(number int, changes object) scenario {
	s := v.scenarios[number-1]
	s.Arguments = maps.Clone(s.Arguments)
	maps.Copy(s.Arguments, changes)
	maps.DeleteFunc(s.Arguments, func(_ string, value any) bool { return value == nil })
	return s
}

// call returns what the client gets, as a JSON-RPC response.
func (v *visitor) call(name string, arguments object) mcptest.Message {
	result, err := v.client.CallTool(v.t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	response := object{"result": result}
	if err != nil {
		response = object{"error": err.Error()}
	}
	return mcptest.Parse(string(must(json.Marshal(response))))
}

// try sends a scenario, and returns its outcome with the score and level that the client was told.
// For a call that waits, it adds the role and lifetime of the request that a reviewer finds.
func (v *visitor) try(s scenario) string {
	before := v.runs.Load()
	answer := v.call(strings.ReplaceAll(s.Tool, ".", "_"), s.Arguments)
	rated := func(at string) string { return " " + answer.Raw(at+"/risk/score") + " " + answer.Get(at+"/risk/tier") }
	const decision = "/result/_meta/tollgate~1decision"
	switch ran := v.runs.Load() - before; {
	case ran == 1 && answer.Raw("/result/structuredContent/simulated") == "true":
		return "executed" + rated("/result/structuredContent")
	case ran != 0:
		v.t.Fatalf("%d runs gave %v", ran, answer)
	case answer.Decision("verdict") == "review":
		r := must(v.lead.Request(v.t.Context(), answer.Decision("id")))
		return "pending" + rated(decision) + " " + strings.Join(r.Demands[0].Roles, ",") + " " + r.Demands[0].TTL.String()
	case answer.Decision("code") == "invalid_arguments":
		return "invalid"
	case answer.Decision("rule") == "risk":
		cause, _, _ := strings.Cut(answer.Decision("reason"), ":")
		return "denied(" + cause + ")" + rated(decision)
	case answer.Decision("verdict") == "deny":
		return "denied(" + answer.Decision("rule") + ")" + rated(decision)
	case strings.Contains(answer.Get("/error"), "Unknown tool"):
		return "unknown"
	}
	return answer.Line
}

func (v *visitor) post(path string, body object) mcptest.Message {
	client := http.Client{Transport: bearer(v.tokens[lead])}
	response := must(client.Post(v.origin+"/api/v1"+path, "application/json", bytes.NewReader(must(json.Marshal(body)))))
	defer response.Body.Close()
	return mcptest.Parse(string(must(io.ReadAll(response.Body))))
}

func (v *visitor) expect(s scenario, want string) {
	v.t.Helper()
	if got := v.try(s); got != want {
		v.t.Errorf("%s with %v:\n got %s\nwant %s", s.Tool, s.Arguments, got, want)
	}
}
