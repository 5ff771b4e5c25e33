package host_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host"
)

const advisedConfig = `
state = "./state"
review.hold = "0s"
servers.shop.embedded = true
providers.own.api = "embedded"

[[rules]]
name = "advised"
tools = ["advised"]
decision = "allow"
provider = "own"
projection = { plugin = "std/pick", settings = { keep = ["/shown"] } }

[[rules]]
tools = ["plain"]
decision = "allow"
projection = { plugin = "std/pick", settings = { keep = ["/shown"] } }
`

func advisedCaller(t testing.TB, providers map[string]host.Provider) *host.Caller {
	path := filepath.Join(t.TempDir(), "tollgate.toml")
	if err := os.WriteFile(path, []byte(advisedConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	var tools []host.Tool
	for _, name := range []string{"advised", "plain"} {
		tools = append(tools, host.Tool{
			Name: name, InputSchema: `{"type":"object"}`, Annotations: host.Annotations{ReadOnly: true},
			Run: func(context.Context, *host.Call) (any, error) { return "done", nil },
		})
	}
	g, err := host.Open(t.Context(), path, host.Options{Tools: map[string][]host.Tool{"shop": tools}, Providers: providers})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { g.Close() })
	return g.As("local")
}

func TestAProgramSeesItsProvidersAdvice(t *testing.T) {
	var shown []string
	caller := advisedCaller(t, map[string]host.Provider{"own": host.ProviderFunc(func(_ context.Context, q host.Question) (host.Choice, error) {
		shown = append(shown, q.Call.Tool+string(q.Call.Projection))
		return host.Choice{Option: "allow", Confidence: 0.9}, nil
	})})
	arguments := map[string]int{"shown": 1, "other": 2}
	_, err := caller.Decide(t.Context(), "advised", arguments)
	must(t, err)
	result, err := caller.Call(t.Context(), "advised", arguments)
	must(t, err)
	want := host.Advice{Rule: "advised", Provider: "own", Choice: host.Allow, Confidence: 0.9, Code: "provider"}
	if result.Text() != "done" || len(result.Advice) != 1 || result.Advice[0] != want || strings.Join(shown, "") != `advised{"shown":1}` {
		t.Errorf("got %+v, after the questions %q", result, shown)
	}
}

func TestAnEmbeddedProviderMustBeSupplied(t *testing.T) {
	if _, err := advisedCaller(t, nil).Call(t.Context(), "plain", nil); err == nil || !strings.Contains(err.Error(), `supplies no provider "own"`) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkAdvice shows what the gateway adds to a provider's own time.
func BenchmarkAdvice(b *testing.B) {
	caller := advisedCaller(b, map[string]host.Provider{"own": host.ProviderFunc(func(context.Context, host.Question) (host.Choice, error) {
		return host.Choice{Option: "allow", Confidence: 1}, nil
	})})
	for size, bytes := range map[string]int{"small": 20, "100kB": 100_000} {
		for _, tool := range []string{"plain", "advised"} {
			b.Run(size+"/"+tool, func(b *testing.B) {
				arguments := map[string]string{"shown": strings.Repeat("x", bytes)}
				for b.Loop() {
					if result, err := caller.Call(b.Context(), tool, arguments); result.Outcome != host.Executed {
						b.Fatal(result, err)
					}
				}
			})
		}
	}
}
