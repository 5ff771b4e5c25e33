package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func TestMain(m *testing.M) { testenv.RunAtHome(m) }

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A client is a real MCP client of a running stategraph.
type client struct {
	*mcp.ClientSession
	t    *testing.T
	stop func()
	// These are set over HTTP.
	url    string
	tokens map[string]string
}

// folder returns one with the first config, in which held calls answer at once, and pairs of texts are replaced.
func folder(t *testing.T, replacements ...string) string {
	dir := t.TempDir()
	config := strings.NewReplacer(replacements...).Replace("review.hold = '0s'\n" + firstConfig)
	value(0, os.WriteFile(filepath.Join(dir, "tollgate.toml"), []byte(config), 0o600))
	return dir
}

func connect(t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	return value(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
}

func overStdio(t *testing.T, dir string) client {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { out.CloseWithError(serve(context.Background(), dir, "", in, out, io.Discard)) })
	session := connect(t, &mcp.IOTransport{Reader: answers, Writer: requests})
	c := client{ClientSession: session, t: t, stop: func() { session.Close(); serving.Wait() }}
	t.Cleanup(c.stop)
	return c
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

// overHTTP uses the address and the tokens that the program prints.
func overHTTP(t *testing.T, dir string) client {
	printed, log := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { log.CloseWithError(serve(ctx, dir, "0", nil, nil, log)) })
	c := client{t: t, tokens: map[string]string{}, stop: func() { stop(); serving.Wait() }}
	t.Cleanup(c.stop)
	for lines := bufio.NewReader(printed); c.url == ""; {
		if words := strings.Fields(value(lines.ReadString('\n'))); words[0] == "listening" {
			c.url = words[2]
		} else if words[1] == "token:" {
			c.tokens[words[0]] = words[2]
		}
	}
	go io.Copy(io.Discard, printed) //nolint:errcheck // nothing reads the rest
	c.ClientSession = connect(t, &mcp.StreamableClientTransport{Endpoint: c.url, HTTPClient: &http.Client{Transport: bearer(c.tokens["agent"])}})
	t.Cleanup(func() { c.Close() })
	return c
}

// rest posts to the reviewers' API with the token of "agent" or "reviewer".
func (c client) rest(who, route string, body object) (status int, text string) {
	caller := http.Client{Transport: bearer(c.tokens[who])}
	response := value(caller.Post(strings.TrimSuffix(c.url, "mcp")+"api/v1"+route, "application/json", bytes.NewReader(encode(body))))
	defer response.Body.Close()
	return response.StatusCode, string(value(io.ReadAll(response.Body)))
}

func (c client) review(route string, body object) {
	c.t.Helper()
	if status, text := c.rest("reviewer", route, body); status != http.StatusOK {
		c.t.Fatalf("%s gave %d %s", route, status, text)
	}
}

// enact has the agent propose a policy, and the reviewer ratify it.
func (c client) enact(path, text string) {
	c.t.Helper()
	c.review("/policies/ratify", object{"policy": path, "digest": c.must("policy_propose", object{"path": path, "text": text})["digest"], "reason": "agreed"})
}

// An answer has a result, or else a refusal, with the gate's decision if that was the cause.
type answer struct {
	result   object
	refusal  string
	decision struct {
		Verdict, ID, Rule, Code string
		Tokens                  []string
		Uncovered               []string `json:"uncovered_tokens"`
		Fallback                struct{ Kind string }
	}
}

// try adds an intent where a tool needs one.
func (c client) try(tool string, arguments object) (a answer) {
	all := object{}
	if tool == "set" || tool == "delete" || tool == "commit_spec" {
		all = object{"intent_category": "test", "intent_description": "a test"}
	}
	maps.Copy(all, arguments)
	result := value(c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: all}))
	if text := result.Content[0].(*mcp.TextContent).Text; result.IsError {
		a.refusal = text
		value(0, json.Unmarshal(encode(result.Meta["tollgate/decision"]), &a.decision))
	} else {
		a.result = decode(document(text)).(object)
	}
	return a
}

func (c client) must(tool string, arguments object) object {
	c.t.Helper()
	a := c.try(tool, arguments)
	if a.result == nil {
		c.t.Fatalf("%s %s: %s", tool, encode(arguments), a.refusal)
	}
	return a.result
}

func (c client) refused(tool string, arguments object, cause string) {
	c.t.Helper()
	if a := c.try(tool, arguments); !strings.Contains(a.refusal, cause) {
		c.t.Errorf("%s %.200s gave %+v, want a refusal with %q", tool, encode(arguments), a, cause)
	}
}

// expect compares as JSON.
func (c client) expect(got any, want string) {
	c.t.Helper()
	if !bytes.Equal(encode(got), encode(decode(document(want)))) {
		c.t.Errorf("got %s, want %s", encode(got), want)
	}
}

func at(path, json string) object { return object{"path": path, "value": document(json)} }

func of(handle any) object { return object{"handle_id": handle} }

func (c client) get(path string) any {
	c.t.Helper()
	return c.must("get", object{"path": path})["value"]
}

func (c client) commits() []any { return c.must("log", object{"limit": 1000})["commits"].([]any) }

// speculate takes operations as "PATH=JSON", or "PATH" to delete.
func (c client) speculate(operations ...string) (handle any) {
	c.t.Helper()
	handle = c.must("speculate", object{"from": "main"})["handle_id"]
	c.modify(handle, operations...)
	return handle
}

func (c client) modify(handle any, operations ...string) {
	c.t.Helper()
	var list []object
	for _, o := range operations {
		if path, json, sets := strings.Cut(o, "="); sets {
			list = append(list, object{"op": "set", "path": path, "value": document(json)})
		} else {
			list = append(list, object{"op": "delete", "path": path})
		}
	}
	c.must("spec_modify", object{"handle_id": handle, "operations": list})
}

func (c client) compare(handle any) object {
	c.t.Helper()
	return c.must("compare", object{"handle_ids": []any{handle}})["speculations"].([]any)[0].(object)
}

func newKeys(n int) (operations []string) {
	for i := range n {
		operations = append(operations, fmt.Sprintf("/k%d=1", i))
	}
	return operations
}
