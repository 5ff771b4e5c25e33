package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
)

func FuzzReadPolicy(f *testing.F) {
	const secret = "a secret of the gateway's"
	f.Setenv("SECRET", secret)
	path := filepath.Join(f.TempDir(), "tollgate.toml")
	if err := os.WriteFile(path, []byte("state = 's'\n[servers.up]\ncommand = 'x'\n[plugins.own]\npath = 'a.wasm'\nfacts = ['path']"), 0o600); err != nil {
		f.Fatal(err)
	}
	cfg, err := config.Load(path)
	if err != nil {
		f.Fatal(err)
	}
	f.Add("active_from = 2030-01-01T00:00:00Z\n[[rules]]\nname = 'n'\ndecision = 'deny'\nlimit = { max = 1, window = '1h' }", true)
	f.Add("[[rules]]\nservers = ['up']\npolicy = './a.wasm#x'\nsettings = { a = '$${SECRET}' }\nreview = { role = 'r' }", false)
	f.Add("[[rules]]\npolicy = 'std/match'\nsettings = { a = ['${SECRET}', '~'] }\nprojection = { plugin = 'own' }", false)
	f.Fuzz(func(t *testing.T, text string, ratified bool) {
		config.ModuleNames(text)
		p, err := cfg.ReadPolicy(config.Source{Name: "p@1", Text: text, Modules: []config.Module{{Name: "a.wasm"}}, Ratified: ratified})
		if err != nil {
			return
		}
		for _, r := range p.Rules {
			use := r.Policy
			if r.Stored != "p@1" || r.Projection != nil || r.Err != nil ||
				use != nil && (!use.Stored || use.Path != "" || use.Facts != nil || strings.Contains(string(use.Settings), secret) && !strings.Contains(text, secret)) {
				t.Errorf("the rule reaches too far: %+v %+v", r, use)
			}
		}
	})
}
