package wasm

import (
	"fmt"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
)

const benchSettings, benchArguments = `{"root": "/srv/project/"}`, `{"path": "/srv/project/src/main.go", "encoding": "utf-8", "head": 100}`

func BenchmarkDecide(b *testing.B) {
	for language, p := range map[string]*Plugin{
		"c":  configure(b, load(b, guest("guests")), "prefix", benchSettings),
		"go": configure(b, load(b, goGuest(b)), "", benchSettings),
	} {
		b.Run(language, func(b *testing.B) {
			q, ctx := ask(benchArguments), b.Context()
			b.ReportAllocs()
			for b.Loop() {
				if out, err := p.Decide(ctx, q, nil); err != nil || out.Verdict != call.Allow {
					b.Fatal(out, err)
				}
			}
		})
	}
}

func BenchmarkWalk(b *testing.B) {
	p := configure(b, load(b, guest("conformance")), "", "{}")
	for _, n := range []int{2_500, 25_000, 250_000} {
		q, _ := wideTree(n)
		b.Run(fmt.Sprint(4*n), func(b *testing.B) {
			for b.Loop() {
				must(p.Project(b.Context(), q, nil))
			}
		})
	}
}

func BenchmarkStart(b *testing.B) {
	binary, warm := goGuest(b), b.TempDir()
	start := func(dir string) {
		e := must(NewEngine(dir))
		defer e.Close()
		wantVerdict(b, configure(b, must(e.Load(b.Context(), binary, 0)), "", benchSettings), benchArguments, call.Allow)
	}
	start(warm)
	for name, dir := range map[string]func() string{"cold": b.TempDir, "warm": func() string { return warm }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				start(dir())
			}
		})
	}
	b.Run("configure", func(b *testing.B) {
		m := must(newEngine(b, warm).Load(b.Context(), binary, 0))
		b.ReportAllocs()
		for b.Loop() {
			configure(b, m, "", benchSettings)
		}
	})
}
