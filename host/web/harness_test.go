package web_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/expect"
)

const legacy, modern = call.LegacyRevision, call.ModernRevision

// A gateway is a real one on loopback, with the server of upstream_test.go behind it.
type gateway struct {
	*host.Gateway
	t        *testing.T
	dir, url string
	client   *http.Client
	log      lockedBuffer
	stop     func()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// principal returns the table of one whose token is NAME-token.
func principal(name string, lines ...string) string {
	return fmt.Sprintf("[principals.%s]\ntoken_sha256 = '%x'\n%s\n", name, sha256.Sum256([]byte(name+"-token")), strings.Join(lines, "\n"))
}

func start(t *testing.T, config string) *gateway {
	t.Helper()
	g := &gateway{t: t, dir: t.TempDir(), client: &http.Client{Transport: &http.Transport{}}}
	g.write(config)
	g.Gateway = must(host.Open(t.Context(), g.path("tollgate.toml"), host.Options{Log: slog.New(slog.NewTextHandler(&g.log, nil))}))
	ctx, cancel := context.WithCancel(context.Background())
	urls, served := make(chan string), make(chan error, 1)
	go func() { served <- g.ListenAndServe(ctx, "0", func(url string) { urls <- url }) }()
	select {
	case g.url = <-urls:
	case err := <-served:
		t.Fatal(err)
	}
	g.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		g.client.CloseIdleConnections()
		g.stop()
		if err := g.Close(); err != nil || t.Failed() {
			t.Errorf("closing: %v; the log:\n%s", err, &g.log)
		}
	})
	return g
}

func (g *gateway) path(name string) string { return filepath.Join(g.dir, name) }

// write replaces the config. What is under [servers.up] in it adds to the test's server.
func (g *gateway) write(config string) {
	if !strings.Contains(config, "[servers.up]") {
		config += "\n[servers.up]\n"
	}
	if !strings.Contains(config, "url = 'http://127") {
		config = strings.Replace(config, "[servers.up]", fmt.Sprintf("[servers.up]\ncommand = %q\nargs = [%q, %q]", must(os.Executable()), upstreamFlag, g.path("record")), 1)
	}
	replaceFile(g.path("tollgate.toml"), []byte("default = 'allow'\nstate = 'state'\n"+config))
}

func replaceFile(path string, text []byte) {
	must(0, os.WriteFile(path+".new", text, 0o600))
	must(0, os.Rename(path+".new", path))
}

func (g *gateway) reload(config string) {
	g.t.Helper()
	g.write(config)
	if err := g.Reload(g.t.Context()); err != nil {
		g.t.Fatal(err)
	}
}

// saw returns how often the servers have recorded an event.
func (g *gateway) saw(event string) int {
	record, _ := os.ReadFile(g.path("record"))
	return strings.Count(string(record), event)
}

func (g *gateway) ledger(use func(*ledger.Ledger)) {
	l := must(ledger.Open(g.t.Context(), config.Storage{State: g.path("state")}, nil))
	defer l.Close()
	use(l)
}

func (g *gateway) events(kind string) (all []audit.Event) {
	g.ledger(func(l *ledger.Ledger) {
		for e, err := range l.Events(g.t.Context(), audit.Filter{}) {
			if must(e, err).Type == kind || kind == "" {
				all = append(all, e)
			}
		}
	})
	return all
}

func (g *gateway) awaitPending() (id string) {
	g.t.Helper()
	var requests []review.Request
	g.ledger(func(l *ledger.Ledger) {
		eventually(g.t, "a request waits", func() bool { requests = must(l.Pending(g.t.Context())); return len(requests) == 1 })
	})
	return requests[0].ID
}

func (g *gateway) approve(id string) {
	g.ledger(func(l *ledger.Ledger) {
		must(l.Approve(g.t.Context(), id, review.Reviewer{Name: "owner", Owner: true}, ""))
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came to pass that", what)
		}
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

func later[T any](do func() T) <-chan T {
	done := make(chan T, 1)
	go func() { done <- do() }()
	return done
}

var contains = expect.Contains

func inBothEras(t *testing.T, test func(t *testing.T, revision string)) {
	for _, revision := range []string{legacy, modern} {
		t.Run(revision, func(t *testing.T) { test(t, revision) })
	}
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(req)
}

// An agent is a client of the MCP SDK.
type agent struct{ *mcp.ClientSession }

func (g *gateway) connect(token, revision string, options *mcp.ClientOptions) agent {
	g.t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, options)
	client.AddRoots(&mcp.Root{URI: "file:///root-of-a-client"}) //nolint:staticcheck // clients still have roots
	transport := &mcp.StreamableClientTransport{Endpoint: g.url, HTTPClient: &http.Client{Transport: bearer{token, g.client.Transport}}}
	session, err := client.Connect(g.t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		g.t.Fatal(err)
	}
	g.t.Cleanup(func() { session.Close() })
	return agent{session}
}

// call returns a tool's text, or else the error's.
func (a agent) call(tool, text string) string {
	params := &mcp.CallToolParams{Name: tool, Arguments: map[string]string{"text": text}}
	params.SetProgressToken("the same for all")
	result, err := a.CallTool(context.Background(), params)
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func (a agent) lists(tool string) bool {
	for listed, err := range a.Tools(context.Background(), nil) {
		if must(listed, err).Name == tool {
			return true
		}
	}
	return false
}

type reply struct {
	*http.Response
	text string
}

func (r reply) is(t *testing.T, status int, parts ...string) reply {
	t.Helper()
	if r.StatusCode != status {
		t.Errorf("the status is %d, not %d: %.300s", r.StatusCode, status, r.text)
	}
	contains(t, fmt.Sprint(r.Header)+r.text, parts...)
	return r
}

// open sends a request by hand. Headers are names and values in turn, and an empty value takes one out.
func (g *gateway) open(method, url, token string, body io.Reader, headers ...string) *http.Response {
	req := must(http.NewRequest(method, url, body))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			req.Header.Del(headers[i])
		}
	}
	req.Host = req.Header.Get("Host")
	return must(g.client.Do(req))
}

func read(response *http.Response) reply {
	defer response.Body.Close()
	return reply{response, string(must(io.ReadAll(response.Body)))}
}

func (g *gateway) send(method, token, body string, headers ...string) reply {
	return read(g.open(method, g.url, token, strings.NewReader(body), headers...))
}

const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + modern + `","io.modelcontextprotocol/clientCapabilities":{}}`

func callBody(tool, text string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{"text":%q},%s}}`, tool, text, meta)
}

func callHeaders(tool string, more ...string) []string {
	return append([]string{"Mcp-Protocol-Version", modern, "Mcp-Method", "tools/call", "Mcp-Name", tool}, more...)
}

// post makes a modern call by hand.
func (g *gateway) post(token, tool, text string, headers ...string) reply {
	return g.send("POST", token, callBody(tool, text), callHeaders(tool, headers...)...)
}

// session starts a legacy session by hand.
func (g *gateway) session(token string) string {
	const hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + legacy + `","capabilities":{}}}`
	return g.send("POST", token, hello).is(g.t, 200).Header.Get("Mcp-Session-Id")
}

// streams opens a stream of each era, and returns a channel that yields when both have ended.
func (g *gateway) streams(token string) <-chan bool {
	const listen = `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` + meta + `}}`
	old := g.open("GET", g.url, token, nil, "Mcp-Session-Id", g.session(token))
	current := g.open("POST", g.url, token, strings.NewReader(listen), "Mcp-Protocol-Version", modern, "Mcp-Method", "subscriptions/listen")
	return later(func() bool {
		read(old).is(g.t, 200, "text/event-stream")
		read(current).is(g.t, 200, "acknowledged", `"result"`)
		return true
	})
}
