package telemetry_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tollgate-mcp/tollgate/host"
)

// BenchmarkCall times an allowed call to a tool in the same process, so that little else is in the figure.
func BenchmarkCall(b *testing.B) {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { _, _ = io.Copy(io.Discard, req.Body) }))
	defer receiver.Close()
	for _, c := range []struct{ name, metrics, traces string }{{"off", "", ""}, {"metrics", "0", ""}, {"traces", "", receiver.URL}} {
		b.Run(c.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "tollgate.toml")
			if err := os.WriteFile(path, []byte("default = 'allow'\nstate = 'state'\nservers.own.embedded = true"), 0o600); err != nil {
				b.Fatal(err)
			}
			tool := host.Tool{Name: "ok", Annotations: host.Annotations{ReadOnly: true}, Run: func(context.Context, *host.Call) (any, error) { return "ok", nil }}
			gateway, err := host.Open(b.Context(), path, host.Options{Metrics: c.metrics, Traces: c.traces, Tools: map[string][]host.Tool{"own": {tool}}})
			if err != nil {
				b.Fatal(err)
			}
			defer gateway.Close()
			b.ReportAllocs()
			for caller := gateway.As("local"); b.Loop(); {
				if result, err := caller.Call(b.Context(), "ok", nil); err != nil || result.Text() != "ok" {
					b.Fatal(result, err)
				}
			}
		})
	}
}
