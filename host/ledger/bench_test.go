package ledger

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
)

func BenchmarkAdmit(b *testing.B) {
	for _, tool := range []*call.Target{readTool, writeTool} {
		for _, callers := range []int{1, 32} {
			b.Run(fmt.Sprintf("%s/%d", tool.Name, callers), func(b *testing.B) {
				g, c := start(b, b.TempDir()), ticket(tool, `{"path":"a"}`).call
				times := make([]time.Duration, b.N)
				b.ReportAllocs()
				b.ResetTimer()
				var all sync.WaitGroup
				for first := range callers {
					all.Go(func() {
						for i := first; i < b.N; i += callers {
							began, t := time.Now(), newTicket(c)
							_, err := g.Admit(b.Context(), t, allow)
							if callers > 1 {
								runtime.Gosched() // as a call does while the server works
							}
							if err != nil || g.Finish(t, call.Executed, done) != nil {
								b.Error("the call failed:", err)
								return
							}
							times[i] = time.Since(began)
						}
					})
				}
				all.Wait()
				slices.Sort(times)
				b.ReportMetric(float64(times[b.N/2]), "p50-ns")
				b.ReportMetric(float64(times[b.N*99/100]), "p99-ns")
			})
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	dir := b.TempDir()
	check(b, start(b, dir).Close())
	minter, _ := permit.New()
	for b.Loop() {
		l, err := Open(b.Context(), config.Storage{State: dir}, minter)
		b.StopTimer()
		check(b, err)
		check(b, l.Close())
		b.StartTimer()
	}
}
