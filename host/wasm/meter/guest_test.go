package meter

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

var guestOptions = Options{MaxMemory: 128 << 20}

func buildGuest(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "guest.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-o", path, "./testdata/guest")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return read(t, path)
}

// wasi is as much of WASI as Go needs to start. wazero's own would write below the prefix.
func wasi(name string, module api.Module, stack []uint64) (errno uint64) {
	switch name {
	case "fd_prestat_get":
		return 8 // no such file
	case "clock_time_get":
		view, _ := module.Memory().Read(uint32(stack[2]), 8)
		if prefix := module.ExportedGlobal(prefixExport); prefix != nil {
			view, _ = (&Machine{memory: module.Memory(), prefix: uint32(prefix.Get())}).Writable(uint32(stack[2]), 8)
		}
		copy(view, "\x01\x00\x00\x00\x00\x00\x00\x00")
	}
	return 0
}

func (in *instance) mustCall(t fataler, name string, args ...uint64) (result uint32) {
	t.Helper()
	results, err := in.call(name, args...)
	if must(t, err); len(results) > 0 {
		result = uint32(results[0])
	}
	return result
}

func (in *instance) mustSnapshot(t fataler, base *Snapshot) *Snapshot {
	t.Helper()
	s, err := in.Snapshot(base)
	must(t, err)
	return s
}

func TestGoGuest(t *testing.T) {
	binary, spent := buildGuest(t), map[string]int64{}
	for engine, config := range engines {
		h := newHost(t, config())
		h.stub(t, binary, "wasi_snapshot_preview1", wasi)
		in, err := h.load(binary, guestOptions)
		must(t, err)
		in.mustCall(t, "_initialize")
		want := in.mustCall(t, "mixed", 3)
		spent[engine] = in.spent
		if in.fullRoom == compilerRoom {
			// Three times the levels that a call may have, decoded and encoded by reflection.
			if got := in.mustCall(t, "nested", 1536); got != 6*1536+1 {
				t.Errorf("nested gives %d", got)
			}
		}
		base, memory := in.mustSnapshot(t, nil), bytes.Clone(in.guestMemory())
		for _, h.budget = range []int64{100, 10_000, 300_000, 1 << 30} {
			got, err := in.call("mixed", 3)
			if (err == nil) != (h.budget == 1<<30) || err == nil && uint32(got[0]) != want {
				t.Errorf("%s, budget %d: %v, %v", engine, h.budget, got, err)
			}
			if !in.Restore(base) || !bytes.Equal(in.guestMemory(), memory) {
				t.Fatalf("%s, budget %d: memory was not restored", engine, h.budget)
			}
		}
		h.Close(background)
	}
	if spent["compiler"] != spent["interpreter"] {
		t.Errorf("fuel differs: %v", spent)
	}
}

func BenchmarkLoad(b *testing.B) {
	plain := buildGuest(b)
	metered, err := Rewrite(background, plain, guestOptions)
	must(b, err)
	compile := func(b *testing.B, binary []byte, dir string) {
		cache, err := wazero.NewCompilationCacheWithDir(dir)
		must(b, err)
		defer cache.Close(background)
		r := wazero.NewRuntimeWithConfig(background, wazero.NewRuntimeConfig().WithCompilationCache(cache))
		defer r.Close(background)
		_, err = r.CompileModule(experimental.WithCompilationWorkers(background, 2), binary)
		must(b, err)
	}
	b.Run("validate", func(b *testing.B) {
		for b.Loop() {
			must(b, validate(background, plain))
		}
	})
	b.Run("Rewrite", func(b *testing.B) {
		for b.Loop() {
			_, err := Rewrite(background, plain, guestOptions)
			must(b, err)
		}
	})
	for name, binary := range map[string][]byte{"plain": plain, "metered": metered} {
		dir := b.TempDir()
		compile(b, binary, dir)
		b.Run("cold/"+name, func(b *testing.B) {
			for b.Loop() {
				compile(b, binary, b.TempDir())
			}
		})
		b.Run("warm/"+name, func(b *testing.B) {
			for b.Loop() {
				compile(b, binary, dir)
			}
			files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
			b.ReportMetric(float64(len(binary))/1e6, "MB-wasm")
			b.ReportMetric(float64(len(read(b, files[0])))/1e6, "MB-native")
		})
	}
}

func BenchmarkRun(b *testing.B) {
	binary, h := buildGuest(b), newHost(b, wazero.NewRuntimeConfig())
	defer h.Close(background)
	h.stub(b, binary, "wasi_snapshot_preview1", wasi)
	plain, err := h.instantiate(binary)
	must(b, err)
	metered, err := h.load(binary, guestOptions)
	must(b, err)
	for _, in := range []*instance{plain, metered} {
		in.mustCall(b, "_initialize")
		in.mustCall(b, "mixed", 1)
	}
	base := metered.mustSnapshot(b, nil)
	b.Run("Restore", func(b *testing.B) {
		for b.Loop() {
			for _, addr := range []uint32{100_000, 1_000_000, 2_000_000} {
				metered.Writable(addr, 8)
			}
			metered.Restore(base)
		}
		b.ReportMetric(float64(metered.Size())/1e6, "MB")
	})
	for _, name := range []string{"short", "loop", "mixed"} {
		stack := make([]uint64, 1)
		b.Run(name+"/plain", func(b *testing.B) {
			f := plain.module.ExportedFunction(name)
			for b.Loop() {
				stack[0] = 1
				must(b, f.CallWithStack(background, stack))
			}
		})
		b.Run(name+"/metered+Restore", func(b *testing.B) {
			f := metered.module.ExportedFunction(name)
			for b.Loop() {
				stack[0] = 1
				metered.SetFuel(1 << 40)
				if err := f.CallWithStack(background, stack); err != nil || !metered.Restore(base) {
					b.Fatal("the call or Restore failed:", err)
				}
			}
			b.ReportMetric(float64(1<<40-metered.Fuel()), "fuel")
		})
	}
}
