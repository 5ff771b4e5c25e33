package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// A monitored gateway serves metrics.
type monitored struct {
	*gateway
	monitor string // the origin of its metrics
}

func (s *site) serveMonitored(flags ...string) monitored {
	s.t.Helper()
	g := s.start(s.command(append([]string{"serve", "--metrics", "0"}, flags...)...))
	return monitored{g, g.awaitOrigin("/metrics")}
}

func (g *gateway) awaitOrigin(path string) string {
	g.t.Helper()
	url := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)` + path)
	mcptest.Eventually(g.t, "the address of "+path, func() bool { return url.MatchString(g.stderr.String()) })
	return url.FindStringSubmatch(g.stderr.String())[1]
}

// visit returns the status and the body, with a space between.
func (s *site) visit(url string, host ...string) string {
	s.t.Helper()
	req, err := http.NewRequest(http.MethodGet, url, nil)
	check(s.t, err)
	req.Host = strings.Join(host, "")
	res, err := http.DefaultClient.Do(req)
	check(s.t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	check(s.t, err)
	return fmt.Sprint(res.StatusCode, " ", strings.TrimSpace(string(body)))
}

func (m monitored) scrape() map[string]float64 {
	m.t.Helper()
	values := map[string]float64{}
	for line := range strings.Lines(strings.TrimPrefix(m.visit(m.monitor+"/metrics"), "200 ")) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			var err error
			values[line[:at]], err = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			check(m.t, err)
		}
	}
	return values
}

func (m monitored) awaitMetric(name string, want float64) {
	m.t.Helper()
	mcptest.Eventually(m.t, fmt.Sprint(name, " to be ", want), func() bool { got, ok := m.scrape()[name]; return ok && got == want })
}

// A receiver takes traces by OTLP over HTTP.
type receiver struct {
	*httptest.Server
	mu    sync.Mutex
	raw   []byte
	spans []*otlp.Span
}

func newReceiver(t *testing.T) *receiver {
	r := new(receiver)
	r.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var export otlp.TracesData
		body, _ := io.ReadAll(req.Body)
		if err := proto.Unmarshal(body, &export); err != nil || req.URL.Path != "/v1/traces" {
			t.Errorf("an export to %s: %v", req.URL, err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.raw = append(r.raw, body...)
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				r.spans = append(r.spans, scope.Spans...)
			}
		}
	}))
	t.Cleanup(r.Close)
	return r
}

// child waits for the span of a trace that has this parent and kind.
func (r *receiver) child(t *testing.T, trace, parent string, kind otlp.Span_SpanKind) (found *otlp.Span) {
	t.Helper()
	mcptest.Eventually(t, fmt.Sprint("a ", kind, " under ", parent), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, span := range r.spans {
			if hexOf(span.TraceId) == trace && hexOf(span.ParentSpanId) == parent && span.Kind == kind {
				found = span
			}
		}
		return found != nil
	})
	return found
}

func hexOf(id []byte) string { return fmt.Sprintf("%x", id) }

func attributesOf(span *otlp.Span) map[string]string {
	all := map[string]string{}
	for _, a := range span.Attributes {
		all[a.Key] = a.Value.GetStringValue()
	}
	return all
}
