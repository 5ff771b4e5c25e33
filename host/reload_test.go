package host_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/internal/expect"
)

const reloadedConfig = `
state = "./state"

[servers.files]
sandbox = "./project"

[[rules]]
policy = "std/paths"
settings = { arguments = ["/path"], roots = ["./project"], base = "./project", except = ["other-%d"], match = "allow" }

[[rules]]
policy = "./policy.wasm#prefix"
settings = { root = "notes" }
`

// Each reload brings new settings for the standard module, and a module of its own that no reload had before.
func TestReloadsUnderLoadFailNoCallAndLeaveMemoryLevel(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache"))
	module, err := os.ReadFile("wasm/testdata/guests.wasm")
	must(t, err)
	replace := func(name string, content []byte) {
		must(t, os.WriteFile(filepath.Join(dir, "draft"), content, 0o600))
		must(t, os.Rename(filepath.Join(dir, "draft"), filepath.Join(dir, name)))
	}
	edit := func(n int) {
		replace("policy.wasm", fmt.Appendf(module, "\x00\x04\x03%03d", n)) // a custom section
		replace("tollgate.toml", fmt.Appendf(nil, reloadedConfig, n))
	}
	must(t, os.Mkdir(filepath.Join(dir, "project"), 0o700))
	replace("project/notes.txt", []byte("kept"))
	edit(0)

	gateway, err := host.Open(t.Context(), filepath.Join(dir, "tollgate.toml"), host.Options{})
	must(t, err)
	defer gateway.Close()
	session := connect(t, gateway)
	var calls atomic.Int64
	var load sync.WaitGroup
	loading, stop := context.WithCancel(t.Context())
	defer load.Wait()
	defer stop()
	for range 4 {
		load.Go(func() {
			for ; loading.Err() == nil; calls.Add(1) {
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_file", Arguments: map[string]string{"path": "notes.txt"}})
				if err != nil || result.IsError {
					t.Errorf("a call failed: %v, %+v", err, result)
					stop()
				}
			}
		})
	}

	var early usage
	for n := 1; n <= 220 && loading.Err() == nil; n++ {
		edit(n)
		must(t, gateway.Reload(t.Context()))
		for seen := calls.Load(); calls.Load() < seen+8 && loading.Err() == nil; { // so that these rules judge some
			time.Sleep(time.Millisecond)
		}
		if n == 20 {
			early = measure()
		}
	}
	late := measure()
	t.Logf("after 20 reloads %+v, after 220 %+v, with %d calls", early, late, calls.Load())
	if late.heapKiB > early.heapKiB+4096 || late.goroutines > early.goroutines+20 || late.mappings > early.mappings+50 {
		t.Errorf("usage grew from %+v to %+v", early, late)
	}
}

// usage has the mappings of the process because machine code and guest memory lie outside the heap. Only Linux shows them.
type usage struct{ heapKiB, goroutines, mappings int }

func measure() usage {
	var stats runtime.MemStats
	for range 3 { // replaced rules are released by a cleanup, and what that frees by the next collection
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
	runtime.ReadMemStats(&stats)
	maps, _ := os.ReadFile("/proc/self/maps")
	return usage{int(stats.HeapAlloc >> 10), runtime.NumGoroutine(), strings.Count(string(maps), "\n")}
}

func connect(t *testing.T, gateway *host.Gateway) *mcp.ClientSession {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	go func() { out.CloseWithError(gateway.Serve(t.Context(), in, out)) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: answers, Writer: requests}, nil)
	must(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

var must = expect.NoError
