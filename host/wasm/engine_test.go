package wasm

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// renamed returns a guest with pairs of names, each of one length, swapped in.
func renamed(name string, pairs ...string) []byte {
	return []byte(strings.NewReplacer(pairs...).Replace(string(guest(name))))
}

func TestLoadErrorsSayWhatToChange(t *testing.T) {
	e := newEngine(t, t.TempDir())
	for want, binary := range map[string][]byte{
		"not a WebAssembly":                     []byte("#!/bin/sh\necho allow"),
		"component":                             []byte("\x00asm\x0d\x00\x01\x00"),
		"malformed":                             guest("conformance")[:500],
		"exports no function decide":            renamed("startloop", "decide", "decode"),
		"-buildmode=c-shared":                   renamed("conformance", "screen", "_start"),
		"must export _start as () -> ()":        renamed("startloop", "decide", "_start"),
		`under the name "memory"`:               renamed("conformance", "memory", "Memory"),
		`the ABI "tollgate_v2"`:                 renamed("conformance", "tollgate_v1", "tollgate_v2"),
		`from "environment"`:                    renamed("conformance", "tollgate_v1", "environment"),
		`"peek", which tollgate_v1 does not`:    renamed("conformance", "\x04keep", "\x04peek"),
		"declare it as (i32, i32) -> ()":        renamed("conformance", "\x03ask", "\x03log"),
		`exports "decide" as () -> (): declare`: []byte("\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x05\x03\x01\x00\x01\x07\x13\x02\x06memory\x02\x00\x06decide\x00\x00\x0a\x04\x01\x02\x00\x0b"),
	} {
		if _, err := e.Load(t.Context(), binary, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := e.Load(t.Context(), guest("guests"), 64<<10); err == nil || !strings.Contains(err.Error(), "raise the limit") {
		t.Errorf("too little memory: %v", err)
	}
	if len(e.programs) > 0 {
		t.Error("a failed load was kept")
	}
}

func TestEntries(t *testing.T) {
	named, unnamed := load(t, guest("guests")), load(t, guest("conformance"))
	if got := named.Entries()[Project]; !slices.Equal(got, []string{"bad", "script"}) {
		t.Errorf("project: %q", got)
	}
	if p := configure(t, named, "bad", "{}"); !p.Has(Decide) || !p.Has(Project) || p.Has(Screen) {
		t.Errorf("roles: %v", p.exports)
	}
	for _, c := range []struct {
		module *Module
		setup  Setup
		want   string
	}{
		{named, Setup{Entry: "prefx"}, `use one of ["bad" "early" "prefix" "raw" "script"]`},
		{named, Setup{}, "only named entries"},
		{unnamed, Setup{Entry: "a"}, "leave the name out"},
		{unnamed, Setup{Settings: jsontree.MustParse("[]")}, "not an object"},
	} {
		if _, err := c.module.Configure(t.Context(), c.setup); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestClosingBreaksNoOtherCopyAndNoRun(t *testing.T) {
	e := newEngine(t, "")
	copies := make([]*Module, 4)
	var loads sync.WaitGroup
	for i := range copies {
		loads.Go(func() { copies[i] = must(e.Load(t.Context(), guest("guests"), 0)) })
	}
	loads.Wait()
	last := copies[0]
	for _, old := range copies[1:] {
		if old.program != last.program {
			t.Error("the module was compiled twice")
		}
		old.Close()
		old.Close()
	}
	var reloaded *Module
	p := signalling(t, last, func() {
		last.Close()
		reloaded = must(e.Load(t.Context(), guest("guests"), 0))
		runtime.GC()
	})
	wantVerdict(t, p, `{"do": "signal"}`, call.Allow)
	_, err := p.Decide(t.Context(), ask("{}"), nil)
	wantFault(t, err, CodeCancelled, "unloaded")

	wantVerdict(t, signalling(t, reloaded, e.Close), `{"do": "signal"}`, call.Allow)
	reloaded.Close()
	if _, err := e.Load(t.Context(), guest("guests"), 0); err == nil {
		t.Error("a closed engine loaded a module")
	}
}

func TestACancelledLoadLeavesNothing(t *testing.T) {
	e := newEngine(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := e.Load(ctx, guest("startloop"), 0); err == nil || !strings.Contains(err.Error(), "stopped") || len(e.programs) > 0 {
		t.Errorf("got %v, and %d programs", err, len(e.programs))
	}
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // for what finalizers let go of
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// mapped returns the pages of address space in use, where the system says. Guest memory is not on Go's heap.
func mapped() (pages int64) {
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		must(fmt.Sscan(string(text), &pages))
	}
	return pages
}

func TestMemoryLevelsOff(t *testing.T) {
	e, binary, q := newEngine(t, t.TempDir()), guest("guests"), ask("{}")
	cycles := func(n int) {
		for range n {
			m := must(e.Load(t.Context(), binary, 0))
			p := configure(t, m, "bad", "{}")
			for range 500 {
				must(p.Decide(t.Context(), q, nil))
			}
			wantVerdict(t, p, `{"do": "grow"}`, call.Allow)
			wantVerdict(t, p, "{}", call.Allow)
			m.Close()
		}
	}
	cycles(5)
	heap, pages := liveHeap(), mapped()
	cycles(200)
	if grown := liveHeap() - heap; grown > 512<<10 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	if grown := (mapped() - pages) * int64(os.Getpagesize()); grown > 2<<30 { // an instance a cycle would be 25 GiB
		t.Errorf("the address space grew by %d bytes", grown)
	}
}

func cachedFiles(t *testing.T, dir string) (files []string) {
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func decideWithCache(t *testing.T, dir string) {
	e := must(NewEngine(dir))
	defer e.Close()
	wantVerdict(t, configure(t, must(e.Load(t.Context(), guest("guests"), 0)), "bad", "{}"), "{}", call.Allow)
}

func TestTheCacheIsSharedAndHeals(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	var engines sync.WaitGroup
	for range 4 {
		engines.Go(func() { decideWithCache(t, dir) })
	}
	engines.Wait()
	decideWithCache(t, dir)
	files := cachedFiles(t, dir)
	if len(files) != 3 {
		t.Fatalf("the cache holds %q", files)
	}
	before := must(os.Stat(files[0]))
	decideWithCache(t, dir)
	if after := must(os.Stat(files[0])); !after.ModTime().Equal(before.ModTime()) {
		t.Error("a good entry was written again")
	}
	for _, file := range files {
		for _, damage := range []func([]byte) []byte{
			func(b []byte) []byte { return b[:len(b)/2] },
			func(b []byte) []byte { b[min(len(b)-1, 30)] ^= 0x40; return b },
		} {
			damaged := damage(must(os.ReadFile(file)))
			check(t, os.WriteFile(file, damaged, 0o600))
			decideWithCache(t, dir)
			if bytes.Equal(must(os.ReadFile(file)), damaged) {
				t.Errorf("%s is still damaged", file)
			}
		}
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "notes"), nil, 0o600))
	e := newEngine(t, dir)
	for i := range uint64(maxEntries + 2) {
		must(e.Load(t.Context(), guest("wasi"), (i+1)<<20)).Close()
	}
	if left := must(os.ReadDir(dir)); len(left) != maxEntries+1 || left[0].Name() != "notes" {
		t.Errorf("the cache holds %v", left)
	}
}

func TestTheCacheIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	parent := t.TempDir()
	dir := filepath.Join(parent, "cache")
	decideWithCache(t, dir)
	if mode := must(os.Stat(dir)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the mode is %o", mode)
	}
	decideWithCache(t, filepath.Join(cachedFiles(t, dir)[0], "cannot be made"))
	for _, open := range []string{dir, parent} {
		check(t, os.Chmod(open, 0o777))
		if _, err := NewEngine(dir); err == nil || !strings.Contains(err.Error(), "other users can write") {
			t.Errorf("%s is open to all: %v", open, err)
		}
		check(t, os.Chmod(open, 0o700))
	}
}
