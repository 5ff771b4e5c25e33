package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// remotePath stands for a URL that is itself a credential.
const remotePath = "/mcp/hush-path"

// A remote is a server on the official Go SDK, at a URL. It keeps its own record of what reached it.
type remote struct {
	*httptest.Server
	test    context.Context
	options mcp.StreamableHTTPOptions
	sdk     atomic.Pointer[mcp.Server]
	handler atomic.Pointer[mcp.StreamableHTTPHandler]

	mu      sync.Mutex
	headers []http.Header
	events  []string
}

// newRemote starts a server, with what wrap puts in front of it.
func newRemote(t *testing.T, options mcp.StreamableHTTPOptions, wrap func(*remote, http.Handler) http.Handler) *remote {
	r := &remote{test: t.Context(), options: options, Server: httptest.NewUnstartedServer(nil)}
	r.restart()
	var inner http.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.handler.Load().ServeHTTP(w, req) })
	if wrap != nil {
		inner = wrap(r, inner)
	}
	r.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		r.headers = append(r.headers, req.Header.Clone())
		r.mu.Unlock()
		inner.ServeHTTP(w, req)
	})
	r.Start()
	t.Cleanup(func() {
		r.CloseClientConnections()
		r.Close()
	})
	return r
}

func (r *remote) root() string    { return "http://" + r.Listener.Addr().String() }
func (r *remote) address() string { return r.root() + remotePath }

// restart forgets all sessions.
func (r *remote) restart() {
	server := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, nil)
	r.sdk.Store(server)
	r.addTool("echo", func(_ context.Context, req *mcp.CallToolRequest) string { return string(req.Params.Arguments) })
	r.addTool("whoami", func(_ context.Context, req *mcp.CallToolRequest) string { return req.Extra.TokenInfo.UserID })
	r.addTool("count", func(ctx context.Context, req *mcp.CallToolRequest) string {
		for i := range 50 {
			if i == 25 && r.options.EventStore != nil {
				req.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: 10 * time.Millisecond})
			}
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: float64(i + 1)})
		}
		return "counted"
	})
	r.addTool("wait", func(ctx context.Context, _ *mcp.CallToolRequest) string {
		select {
		case <-ctx.Done():
			r.note("cancelled")
		case <-r.test.Done():
		}
		return "waited"
	})
	r.addTool("crash", func(context.Context, *mcp.CallToolRequest) string {
		r.restart()
		r.CloseClientConnections()
		return "nobody reads this"
	})
	r.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &r.options))
}

func (r *remote) addTool(name string, run func(context.Context, *mcp.CallToolRequest) string) {
	schema := map[string]any{"type": "object", "properties": map[string]any{
		"region": map[string]string{"type": "string", "x-mcp-header": "Region"},
		"shard":  map[string]string{"type": "integer", "x-mcp-header": "Shard"},
	}}
	r.sdk.Load().AddTool(&mcp.Tool{Name: name, InputSchema: schema}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		r.note(name)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(ctx, req)}}}, nil
	})
}

func (r *remote) note(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

func (r *remote) times(event string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(r.events), func(other string) bool { return other != event }))
}

// sent returns the values that a header has had, each once, with "" for its absence.
func (r *remote) sent(name string) (values []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, header := range r.headers {
		values = append(values, header.Get(name))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// url adds a server at a URL to the configs that follow.
func (s *site) url(name, address string, lines ...string) *site {
	s.servers += fmt.Sprintf("[servers.%s]\nurl = '%s?key=hush-query'\n%s\n", name, address, strings.Join(lines, "\n"))
	return s
}

// failed expects a call that got no answer, and returns what the model is told.
func failed(t *testing.T, m message, outcome string) string {
	t.Helper()
	noticed(t, m, "outcome", outcome)
	lacks(t, m.Line, "hush")
	return m.Text()
}

func expectCount(t *testing.T, g *gateway) {
	t.Helper()
	ran(t, g.Request("tools/call", `{"name":"count","arguments":{},"_meta":{"progressToken":"mine"}}`))
	var want []string
	for i := range 50 {
		want = append(want, strconv.Itoa(i+1))
	}
	equal(t, "the progress before the answer", pluck(where(g.Unread(), "/params/progressToken", "mine"), "/params/progress"), want)
}

func TestURLServersOfBothEras(t *testing.T) {
	for name, options := range map[string]mcp.StreamableHTTPOptions{
		"stateful":       {},
		"stateful JSON":  {JSONResponse: true},
		"stateless":      {Stateless: true, PropagateRequestCancellation: true},
		"stateless JSON": {Stateless: true, PropagateRequestCancellation: true, JSONResponse: true},
	} {
		for _, revision := range []string{"2025-11-25", mcptest.Modern} {
			t.Run(name+" for "+revision, func(t *testing.T) {
				s, up := newSite(t), newRemote(t, options, nil)
				s.env = append(s.env, "KEY=hush-key")
				g := s.url("up", up.address(), `headers = { x-api-key = "${KEY}" }`).configure(allowAll).serveAs(revision)
				const arguments = `{"region":"zürich ","shard":42,"n":9007199254740993}`
				equal(t, "the answer", ran(t, g.Call("echo", arguments)), arguments)
				if options.Stateless && revision == mcptest.Modern { // the SDK has compared them with the body
					equal(t, "mirrored", slices.Concat(up.sent("Mcp-Param-Region"), up.sent("Mcp-Param-Shard")), []string{"", "=?base64?esO8cmljaCA=?=", "", "42"})
				}
				if !options.JSONResponse {
					expectCount(t, g)
				}
				waiting := g.BeginCall("wait", "{}")
				mcptest.Eventually(t, "the call to arrive", func() bool { return up.times("wait") == 1 })
				if waiting.Cancel(); !options.Stateless || revision == mcptest.Modern { // a legacy cancel needs a session
					mcptest.Eventually(t, "the cancel to arrive", func() bool { return up.times("cancelled") == 1 })
				}
				g.stop()
				equal(t, "the configured header", up.sent("X-Api-Key"), []string{"hush-key"})
				equal(t, "sessions left open", options.Stateless || len(slices.Collect(up.sdk.Load().Sessions())) == 0, true)
				lacks(t, g.stderr.String(), "hush")
			})
		}
	}
}

func TestAURLServerSpeaksOutsideOfCalls(t *testing.T) {
	s, up := newSite(t), newRemote(t, mcp.StreamableHTTPOptions{}, nil)
	g := s.url("up", up.address()).configure(allowAll).serve()
	g.Tools()
	for round, name := range []string{"first", "after_a_break"} {
		added := 0
		mcptest.Eventually(t, "word of the new tool", func() bool { // what is said while the stream is down is lost
			added++
			up.addTool(fmt.Sprint(name, added), func(context.Context, *mcp.CallToolRequest) string { return name })
			time.Sleep(100 * time.Millisecond)
			return len(where(g.Unread(), "/method", "notifications/tools/list_changed")) > 0
		})
		equal(t, "the answer", ran(t, g.Call(name+"1", "{}")), name)
		if round == 0 {
			up.CloseClientConnections()
			time.Sleep(300 * time.Millisecond)
			for range where(g.Unread(), "/method", "notifications/tools/list_changed") {
				g.Notification("notifications/tools/list_changed")
			}
		}
	}
	equal(t, "sessions, and none", len(up.sent("Mcp-Session-Id")), 2)
}

func TestABrokenOffAnswerIsResumed(t *testing.T) {
	s, up := newSite(t), newRemote(t, mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}, nil)
	expectCount(t, s.url("up", up.address()).configure(allowAll).serve())
	equal(t, "calls, and values of Last-Event-ID", []int{up.times("count"), len(up.sent("Last-Event-Id"))}, []int{1, 2})
}

func TestAURLServerRestarts(t *testing.T) {
	for name, options := range map[string]mcp.StreamableHTTPOptions{"plain": {}, "resumable": {EventStore: mcp.NewMemoryEventStore(nil)}} {
		t.Run(name, func(t *testing.T) {
			s, up := newSite(t), newRemote(t, options, nil)
			g := s.url("up", up.address()).configure(allowAll).serve()
			ran(t, g.Call("echo", "{}"))
			up.restart()
			var calls []mcptest.Pending
			for range 8 {
				calls = append(calls, g.BeginCall("echo", "{}"))
			}
			for _, call := range calls {
				ran(t, call.Wait())
			}
			contains(t, failed(t, g.Call("crash", "{}"), "unknown_outcome"), "may have run")
			ran(t, g.Call("echo", "{}"))
			equal(t, "calls that ran", []int{up.times("echo"), up.times("crash")}, []int{10, 1})
			g.stop()
			equal(t, "unknown outcomes in the log", len(where(g.events("outcome"), "/outcome", "unknown_outcome")), 1)
		})
	}
}
