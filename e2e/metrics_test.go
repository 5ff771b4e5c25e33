package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const guestAndPerson = `rules = [
	{ name = "guest", tools = ["echo"], policy = "./guests.wasm#bad" },
	{ name = "ask", tools = ["pay"], decision = "review" },
	{ name = "read", resources = ["*"], decision = "allow" },
]
`

func TestMetricsTellOfVerdictsDelayFuelFaultsQueueAndServers(t *testing.T) {
	s := newSite(t)
	s.addGuests()
	s.server("up", script{Tools: tools("echo", "pay")})
	g := s.configure(guestAndPerson).serveMonitored()
	g.Initialize()
	ran(t, g.Call("echo", "{}"))
	denied(t, g.Call("echo", `{"do":"loop"}`), "out_of_fuel")
	refused(t, g.Call("invented", "{}"), -32602)

	paying := g.BeginCall("pay", do(step{Sleep: 200}))
	id := g.awaitHeld(1)
	for _, name := range []string{"tollgate_reviews_pending", "tollgate_calls_held", "tollgate_calls_in_flight"} {
		g.awaitMetric(name, 1)
	}
	before := g.scrape()["tollgate_delay_seconds_sum"]
	g.run("approve", id)
	ran(t, paying.Wait())
	g.awaitMetric("tollgate_reviews_pending", 0)

	got := g.scrape()
	for name, want := range map[string]float64{
		`tollgate_calls_total{code="policy",server="up",verdict="allow"}`:     1,
		`tollgate_calls_total{code="out_of_fuel",server="up",verdict="deny"}`: 1,
		`tollgate_calls_total{code="unknown_tool",server="",verdict="deny"}`:  1,
		`tollgate_plugin_faults_total{code="out_of_fuel"}`:                    1,
		`tollgate_upstream_seconds_count{outcome="executed",server="up"}`:     2,
		`tollgate_upstream_sessions{server="up",state="up"}`:                  1,
		"tollgate_plugin_fuel_count":                                          2,
		"tollgate_delay_seconds_count":                                        4,
		"tollgate_calls_held":                                                 0,
		"tollgate_ready":                                                      1,
	} {
		equal(t, name, got[name], want)
	}
	least := map[string]float64{
		"tollgate_plugin_fuel_sum": 50e6, `tollgate_upstream_seconds_sum{outcome="executed",server="up"}`: 0.2,
		"tollgate_delay_seconds_sum": before + 1e-9, "go_goroutines": 1, "go_memstats_heap_inuse_bytes": 1,
	}
	if runtime.GOOS == "linux" {
		least["process_open_fds"], least["process_resident_memory_bytes"] = 3, 1
	}
	for name, want := range least {
		if got[name] < want {
			t.Errorf("%s is %v, which is under %v", name, got[name], want)
		}
	}

	for i := range 20 {
		g.Call(fmt.Sprint("invented", i), "{}")
	}
	equal(t, "the series after more invented names", slices.Sorted(maps.Keys(g.scrape())), slices.Sorted(maps.Keys(got)))

	g.Call("echo", do(step{Exit: 1}))
	g.awaitMetric(`tollgate_upstream_failures_total{server="up"}`, 1)
	g.awaitMetric(`tollgate_upstream_seconds_count{outcome="unknown_outcome",server="up"}`, 1)
	g.configure("dafault = 'allow'")
	g.awaitMetric("tollgate_reload_failed", 1)
}

func TestProbesAreOpenAndMetricsAreNot(t *testing.T) {
	s := newSite(t)
	g := s.configure(botTable).serveMonitored("--http", "0")
	t.Cleanup(func() { _ = g.cmd.Process.Kill() }) // it does not end with its input
	public := g.awaitOrigin("/mcp")
	for _, origin := range []string{public, g.monitor} {
		equal(t, "/healthz", s.visit(origin+"/healthz", "balancer.test"), "200 ok")
		equal(t, "/readyz", s.visit(origin+"/readyz", "balancer.test"), "200 ok")
	}
	equal(t, "metrics where agents call", s.visit(public + "/metrics")[:3], "404")
	equal(t, "metrics under another's name", s.visit(g.monitor+"/metrics", "page.test")[:3], "403")
	equal(t, "a stranger's call", s.visit(public + "/mcp")[:3], "401")
	g.awaitMetric(`tollgate_http_refusals_total{cause="unauthenticated"}`, 1)

	db, err := sqlite3.Open(s.path("state/tollgate.db"))
	check(t, err)
	defer db.Close()
	mcptest.Eventually(t, "the write lock", func() bool { return db.Exec("BEGIN IMMEDIATE") == nil })
	mcptest.Eventually(t, "readiness to fail", func() bool { return s.visit(public+"/readyz") == "503 not ready: the store takes no writes" })
	equal(t, "/healthz", s.visit(public+"/healthz"), "200 ok")
	check(t, db.Exec("ROLLBACK"))
	mcptest.Eventually(t, "readiness to return", func() bool { return s.visit(public+"/readyz") == "200 ok" })
}

func TestNoMetricSpanOrLogLineHoldsAnArgumentOrASecret(t *testing.T) {
	t.Run("by default", func(t *testing.T) { leakNothing(t) })
	t.Run("in JSON", func(t *testing.T) {
		for line := range strings.Lines(leakNothing(t, "--log", "json")) {
			if m := mcptest.Parse(line); m.Get("/time") == "" || m.Get("/level") == "" || m.Get("/msg") == "" {
				t.Errorf("this is no line of a log in JSON: %s", line)
			}
		}
	})
}

func leakNothing(t *testing.T, flags ...string) (log string) {
	const marker = "MARKER"
	s, traces := newSite(t), newReceiver(t)
	s.addGuests()
	s.env = append(s.env, "OTEL_EXPORTER_OTLP_HEADERS=authorization="+marker)
	s.server("up", script{Tools: tools("echo", "pay"), Resources: []string{"note://a"}}, "prefix = ''", "env.KEY = '"+marker+"'")
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		http.Error(w, req.URL.Path+req.Header.Get("Key"), http.StatusInternalServerError)
	}))
	defer far.Close()
	s.url("far", far.URL+"/"+marker, "headers.Key = '"+marker+"'")
	g := s.configure("review.hold = '1ms'\n" + guestAndPerson).serveMonitored(append(flags, "--traces", traces.URL)...)
	g.Request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"`+marker+`"}}`)

	contains(t, ran(t, g.Call("echo", `{"`+marker+`":"`+marker+`"}`)), marker)
	denied(t, g.Call("echo", `{"do":"trap","text":"`+marker+`"}`), "trap")
	held(t, g.Call("pay", `{"to":"`+marker+`"}`))
	refused(t, g.Call(marker, "{}"), -32602)
	denied(t, g.Call("tollgate_resume", `{"id":"`+marker+`"}`), "unknown_request")
	contains(t, g.Request("resources/read", `{"uri":"note://`+marker+`/`+marker+`"}`).Raw("/result"), marker)
	refused(t, g.Call("echo", do(step{Error: `{"code":7,"message":"` + marker + `"}`})), 7, marker)
	g.Send(`{"jsonrpc":"2.0","id":"` + marker + `","method":"tools/call","params":{"name":"echo","_meta":{"traceparent":"` + marker + `","baggage":"a=` + marker + `"}}}`)
	ran(t, g.Take("/id", `"`+marker+`"`))
	g.Call("echo", do(step{Say: marker}, step{Complain: marker + "\n"}, step{Exit: 3}))
	g.awaitLog("exit status 3", 1)

	metrics := s.visit(g.monitor + "/metrics")
	equal(t, "the exit status", g.stop(), 0)
	traces.Close()
	for _, text := range []string{metrics, string(traces.raw), g.stderr.String()} {
		lacks(t, strings.ToUpper(text), marker)
	}
	contains(t, metrics, `code="trap"`)
	contains(t, string(traces.raw), "tools/call pay", "resources/read", "unknown_tool", "unknown_outcome")
	contains(t, g.stderr.String(), "6 bytes withheld", "HTTP 500")
	return g.stderr.String()
}
