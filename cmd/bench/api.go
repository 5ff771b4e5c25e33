package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host"
)

const jevAllows = `{"answers":{"agent":{"type":"choice","choice":"allow","confidence":1,"probabilities":{"allow":1,"review":0,"deny":0}}}}`

// apiSection times Caller.Call to a tool in this process. Its providers answer at once, so their rows are what tollgate adds.
func apiSection(b *bench) (err error) {
	jev := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body) // a broken exchange fails its call
		fmt.Fprint(w, jevAllows)
	}))
	defer jev.Close()
	rows := []string{"no-provider", "go-provider", "http-provider"}
	gateway, err := b.embed(rows, fmt.Sprintf("providers.go-provider.api = 'embedded'\nproviders.http-provider = { api = 'jev', key = 'none', url = %q }\n", jev.URL))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Close()) }()

	cells := []string{"200B", "100kB"}
	var trials []trial
	for i, size := range []int{200, 100_000} {
		arguments := map[string]string{"text": strings.Repeat("x", size)}
		trials = append(trials, scansOfCalls(cells[i], size))
		for n, row := range rows {
			trials = append(trials, trial{key{row, cells[i]}, func(length time.Duration) (sample, error) {
				return repeat(length, func() (time.Duration, error) { return timeCall(gateway.As("local"), row, arguments, min(n, 1)) })
			}})
		}
	}
	measured, err := b.interleave(trials)
	b.publishTable("Through the Go API", append([]string{jsonScan}, rows...), measured.microseconds("200 B: p50, µs", cells[0], 0.5),
		measured.microseconds("200 B: p99, µs", cells[0], 0.99), measured.microseconds("100 kB: p50, µs", cells[1], 0.5))
	return err
}

// embed opens a gateway with a tool and a rule for each row. Each but the first names the provider of its own name.
func (b *bench) embed(rows []string, providers string) (*host.Gateway, error) {
	config := "state = './api-state'\nservers.app.embedded = true\n" + providers
	var tools []host.Tool
	for i, row := range rows {
		config += fixedRule(row, row, `decision = "allow"`+"\n"+`projection = { plugin = "std/pick", settings = { keep = ["/text"] } }`)
		if i > 0 {
			config += fmt.Sprintf("provider = %q\n", row)
		}
		tools = append(tools, host.Tool{
			Name: row, InputSchema: `{"type":"object"}`, Annotations: host.Annotations{ReadOnly: true},
			Run: func(context.Context, *host.Call) (any, error) { return row, nil },
		})
	}
	path := filepath.Join(b.dir, "api.toml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return nil, err
	}
	allows := func(context.Context, host.Question) (host.Choice, error) {
		return host.Choice{Option: "allow", Confidence: 1}, nil
	}
	return host.Open(cancellable, path, host.Options{
		Tools: map[string][]host.Tool{"app": tools}, Providers: map[string]host.Provider{"go-provider": host.ProviderFunc(allows)},
	})
}

// timeCall fails unless the tool ran, after so many providers were asked.
func timeCall(caller *host.Caller, tool string, arguments any, asked int) (time.Duration, error) {
	start := time.Now()
	result, err := caller.Call(cancellable, tool, arguments)
	took := time.Since(start)
	if err == nil && (result.Outcome != host.Executed || result.Text() != tool || len(result.Advice) != asked) {
		err = fmt.Errorf("after %d answers of providers, the call gave: %s", len(result.Advice), result.Text())
	}
	return took, err
}
