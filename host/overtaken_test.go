package host_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/host"
)

const overtakenConfig = `
state = "./state"
servers.files.sandbox = "./%s"
providers.own.api = "embedded"
rules = [{ decision = "allow", provider = "own", projection = { plugin = "std/pick", settings = { keep = ["/path"] } } }, %s]
`

// The provider is asked after the rules and before the call is sent, so it can make a reload fall between them.
func TestACallThatAReloadOvertakesIsJudgedAnew(t *testing.T) {
	for rule, want := range map[string]string{"": "new", `{ decision = "review" }`: ""} {
		dir := t.TempDir()
		path := filepath.Join(dir, "tollgate.toml")
		configure := func(folder, rule string) {
			must(t, os.Mkdir(filepath.Join(dir, folder), 0o700))
			must(t, os.WriteFile(filepath.Join(dir, folder, "name"), []byte(folder), 0o600))
			must(t, os.WriteFile(path, fmt.Appendf([]byte(`review.hold = "0s"`), overtakenConfig, folder, rule), 0o600))
		}
		configure("old", "")
		var g *host.Gateway
		reload := sync.OnceValue(func() error { configure("new", rule); return g.Reload(t.Context()) })
		g, err := host.Open(t.Context(), path, host.Options{Providers: map[string]host.Provider{
			"own": host.ProviderFunc(func(context.Context, host.Question) (host.Choice, error) {
				return host.Choice{Option: "allow", Confidence: 1}, reload()
			}),
		}})
		must(t, err)
		defer g.Close()
		result, err := g.As("local").Call(t.Context(), "read_file", map[string]string{"path": "name"})
		if must(t, err); want != "" && result.Text() != want || want == "" && result.Verdict != host.Review {
			t.Errorf("with the new rule %q: %+v, %s", rule, result, result.Text())
		}
	}
}
