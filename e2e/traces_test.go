package e2e

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const (
	clientTrace, clientSpan = "0123456789abcdef0123456789abcdef", "00000000000000c1"
	proxyTrace, proxySpan   = "fedcba9876543210fedcba9876543210", "00000000000000a2"

	serverKind, clientKind = otlp.Span_SPAN_KIND_SERVER, otlp.Span_SPAN_KIND_CLIENT
	exportAtOnce           = "OTEL_BSP_SCHEDULE_DELAY=10"
)

func traceparent(trace, span string) string { return "00-" + trace + "-" + span + "-01" }

func tracedCall(tool string) string {
	return `{"name":"` + tool + `","_meta":{"traceparent":"` + traceparent(clientTrace, clientSpan) + `","tracestate":"a=1","baggage":"b=2"}}`
}

func TestATraceGoesOnFromMetaIntoTheServer(t *testing.T) {
	for _, revision := range []string{"2025-11-25", mcptest.Modern} {
		t.Run(revision, func(t *testing.T) {
			s, traces := newSite(t), newReceiver(t)
			up := s.server("up", script{Tools: tools("echo"), Revision: revision})
			g := s.start(s.configure("rules = [{ name = 'ask', decision = 'review' }]").command("serve", "--traces", traces.URL))
			g.Greet(revision, "{}")
			waiting := g.Begin("tools/call", tracedCall("echo"))
			id := g.awaitHeld(1)
			g.run("approve", id)
			ran(t, waiting.Wait())
			g.stop() // which sends what is left

			call := traces.child(t, clientTrace, clientSpan, serverKind)
			equal(t, "the name", call.Name, "tools/call echo")
			attributes := attributesOf(call)
			for key, want := range map[string]string{
				"mcp.method.name": "tools/call", "mcp.protocol.version": revision, "gen_ai.tool.name": "echo", "gen_ai.operation.name": "execute_tool",
				"tollgate.server": "up", "tollgate.id": id, "tollgate.verdict": "allow", "tollgate.outcome": "executed", "error.type": "",
			} {
				equal(t, key, attributes[key], want)
			}
			equal(t, "the wait", traces.child(t, clientTrace, hexOf(call.SpanId), otlp.Span_SPAN_KIND_INTERNAL).Name, "review")
			sent, got := traces.child(t, clientTrace, hexOf(call.SpanId), clientKind), up.Calls()[0]
			equal(t, "the server's _meta", []string{got.Get("/params/_meta/traceparent"), got.Get("/params/_meta/tracestate"), got.Get("/params/_meta/baggage")},
				[]string{traceparent(clientTrace, hexOf(sent.SpanId)), "a=1", "b=2"})
		})
	}
}

func TestATraceGoesOnFromAHeaderIntoARemoteServer(t *testing.T) {
	s, traces := newSite(t), newReceiver(t)
	s.env = append(s.env, exportAtOnce)
	far := newRemote(t, mcp.StreamableHTTPOptions{}, nil)
	g := s.url("far", far.address()).configure("default = 'allow'\n"+botTable).serveMonitored("--http", "0", "--traces", traces.URL)
	t.Cleanup(func() { _ = g.cmd.Process.Kill() }) // it does not end with its input
	bot := s.api(g.awaitOrigin("/mcp")).as(botToken).with("Traceparent", traceparent(proxyTrace, proxySpan))

	bot.post(200, "/call", `{"tool":"echo"}`)
	sent := traces.child(t, proxyTrace, hexOf(traces.child(t, proxyTrace, proxySpan, serverKind).SpanId), clientKind)
	equal(t, "the server's header", far.sent("Traceparent"), []string{"", traceparent(proxyTrace, hexOf(sent.SpanId))})

	// With both, _meta is the parent and the header a link.
	params := strings.Replace(tracedCall("missing"), `"_meta":{`,
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"`+mcptest.Modern+`","io.modelcontextprotocol/clientCapabilities":{},`, 1)
	bot.with("Mcp-Protocol-Version", mcptest.Modern).with("Mcp-Method", "tools/call").with("Mcp-Name", "missing").
		open(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`+params+`}`).Body.Close()
	call := traces.child(t, clientTrace, clientSpan, serverKind)
	equal(t, "the name and the error", []string{call.Name, attributesOf(call)["error.type"], call.Status.Code.String()}, []string{"tools/call", "-32602", "STATUS_CODE_ERROR"})
	equal(t, "a link to the header's span", slices.ContainsFunc(call.Links, func(l *otlp.Span_Link) bool { return hexOf(l.SpanId) == proxySpan }), true)
}

func TestWithNoTracesTheClientsPlacePassesUnchanged(t *testing.T) {
	g, up := simple(t, allowAll)
	ran(t, g.Request("tools/call", tracedCall("echo")))
	equal(t, "the server's _meta", up.Calls()[0].Raw("/params/_meta"), mcptest.Parse(tracedCall("echo")).Raw("/_meta"))
}

func TestAReceiverThatHangsStopsNoCallAndNoExit(t *testing.T) {
	s, asked := newSite(t), make(chan struct{}, 100)
	s.env = append(s.env, exportAtOnce, "OTEL_BSP_MAX_QUEUE_SIZE=4")
	hung := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked <- struct{}{}
		<-t.Context().Done()
	}))
	t.Cleanup(hung.Close)
	s.server("up", script{Tools: tools("echo")})
	g := s.start(s.configure(allowAll).command("serve", "--traces", hung.URL))
	ran(t, g.Call("echo", "{}"))
	<-asked
	for range 20 {
		ran(t, g.Call("echo", "{}"))
	}
	equal(t, "the exit status", g.stop(), 0)
	contains(t, g.stderr.String(), "traces could not be sent")
}
