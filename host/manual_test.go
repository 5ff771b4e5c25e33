package host_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

var (
	tomlBlock = regexp.MustCompile("(?s)```toml\r?\n(.*?)```")
	// A test file of policies starts with its name. The tests of the harness run those.
	testFile   = regexp.MustCompile(`^# \S+_test\.toml`)
	policyFile = regexp.MustCompile(`^# \S+\.policy\.toml`)
	variable   = regexp.MustCompile(`\$\{(\w+)\}`)
	onlyOAuth  = regexp.MustCompile(`^\[servers\.(\w+)\.oauth\]`)
)

func TestEveryConfigInTheManualLoads(t *testing.T) {
	engine, err := wasm.NewEngine(t.TempDir())
	must(t, err)
	defer engine.Close()
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	var blocks int
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		must(t, err)
		for i, block := range tomlBlock.FindAllStringSubmatch(string(text), -1) {
			if testFile.MatchString(block[1]) {
				continue
			}
			blocks++
			cfg := loadExample(t, fmt.Sprintf("%s.%d", filepath.Base(page), i+1), block[1])
			// A reader's own modules are not here.
			cfg.Rules = slices.DeleteFunc(cfg.Rules, func(r *config.Rule) bool {
				return r.Policy != nil && r.Policy.Path != "" || r.Projection != nil && r.Projection.Path != ""
			})
			modules, err := loader.Load(t.Context(), engine, cfg)
			must(t, err)
			defer modules.Close() // at the end, so that the standard module is compiled once
			own := loader.OwnFiles(cfg)
			_, err = modules.Rules(t.Context(), cfg, own, map[string]wasm.Fact{"path": own.PathFact(cfg.Dir)})
			must(t, err)
		}
	}
	if blocks == 0 {
		t.Error("the manual has no examples")
	}
}

// loadExample loads a block with its variables set, and the server that a lone oauth table belongs to.
func loadExample(t *testing.T, name, text string) *config.Config {
	if policyFile.MatchString(text) {
		cfg := loadExample(t, name, "")
		p, err := cfg.ReadPolicy(config.Source{Name: name, Text: text})
		must(t, err)
		return cfg.WithRules(p.Rules)
	}
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		value := "dmFsdWUsIGxvbmcgZW5vdWdoIGZvciBhIHNlY3JldA=="
		if strings.HasSuffix(match[1], "_URL") {
			value = "https://example.com/"
		}
		t.Setenv(match[1], value)
	}
	if match := onlyOAuth.FindStringSubmatch(text); match != nil {
		text = fmt.Sprintf("[servers.%s]\nurl = 'https://example.com/mcp'\n%s", match[1], text)
	}
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	cfg, err := config.Load(path)
	must(t, err)
	return cfg
}
