package main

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
	variable  = regexp.MustCompile(`\$\{(\w+)\}`)
	selected  = regexp.MustCompile(`(?m)^servers = \["(\w+)"\]`)
	onlyOAuth = regexp.MustCompile(`^\[servers\.(\w+)\.oauth\]`)
)

// isConfig reports whether a block is a config or a stored policy, and so no test file.
func (b *block) isConfig() bool {
	return b.language == "toml" && !strings.HasSuffix(b.file, "_test.toml")
}

func TestEveryConfigInTheManualLoads(t *testing.T) {
	engine, err := wasm.NewEngine(t.TempDir())
	must(t, err)
	defer engine.Close()
	var blocks int
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if !b.isConfig() {
				continue
			}
			blocks++
			cfg := loadExample(t, fmt.Sprintf("%s.%d", filepath.Base(p.path), b.line), b.text)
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

// loadExample loads a block with its variables set, and with the server that a lone rule or oauth table is for.
func loadExample(t *testing.T, name, text string) *config.Config {
	if file := fileName.FindStringSubmatch(text); file != nil && strings.HasSuffix(file[1], ".policy.toml") {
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
	if match := selected.FindStringSubmatch(text); match != nil && match[1] != config.OwnServer && !strings.Contains(text, "[servers.") {
		text += fmt.Sprintf("[servers.%s]\ncommand = 'x'\n", match[1])
	}
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	cfg, err := config.Load(path)
	must(t, err)
	return cfg
}
