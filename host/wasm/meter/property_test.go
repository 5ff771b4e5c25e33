package meter

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"pgregory.net/rapid"
)

var generatedOptions = Options{MaxMemory: generatedPages * pageSize}

func newGenerator(t *rapid.T) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))}
}

// A state is a copy of a generated module's memory and globals.
type state struct {
	memory  []byte
	globals []uint32
}

func (in *instance) state() (s state) {
	for i := range generatedGlobals + 1 {
		s.globals = append(s.globals, uint32(in.module.ExportedGlobal("g"+strconv.Itoa(i)).Get()))
	}
	s.memory = bytes.Clone(in.guestMemory())
	return s
}

// callFor returns a random call into a generated module.
func (g *generator) callFor() func(*instance) ([]uint64, string) {
	name, a, b, steps := strconv.Itoa(g.IntN(generatedFunctions)), g.address(), g.address(), g.Uint64N(30)
	return func(in *instance) ([]uint64, string) {
		in.module.ExportedGlobal("g" + strconv.Itoa(generatedGlobals)).(api.MutableGlobal).Set(steps)
		return in.outcome(name, uint64(a), uint64(b))
	}
}

func TestGeneratedModulesAreUnchanged(t *testing.T) {
	calls, traps := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		binary := g.module()
		for engine, config := range engines {
			h := newHost(t, config())
			defer h.Close(background)
			plain, err := h.instantiate(binary)
			must(t, err)
			metered, err := h.load(binary, generatedOptions)
			must(t, err)
			for range 10 {
				call := g.callFor()
				before, trapBefore := call(plain)
				after, trapAfter := call(metered)
				if !slices.Equal(before, after) || trapBefore != trapAfter {
					t.Fatalf("%s: gives %v %q, gave %v %q", engine, after, trapAfter, before, trapBefore)
				}
				if !reflect.DeepEqual(plain.state(), metered.state()) {
					t.Fatalf("%s: memory or globals differ", engine)
				}
				calls, traps = calls+1, traps+min(1, len(trapAfter))
			}
		}
	})
	t.Logf("%d calls, of which %d trapped", calls, traps)
}

func TestFuelIsTheSameEverywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		binary, profiled := g.module(), generatedOptions
		profiled.Profile = true
		var all []*instance
		for _, config := range engines {
			for _, o := range []Options{generatedOptions, profiled} {
				h := newHost(t, config())
				defer h.Close(background)
				in, err := h.load(binary, o)
				must(t, err)
				all = append(all, in)
			}
		}
		var total, inProfile int64
		for range 10 {
			call, budget := g.callFor(), pick(g, 1<<30, g.Int64N(300), g.Int64N(3000))
			var first string
			for i, in := range all {
				in.host.budget, in.host.slice = budget, pick[int64](g, 0, 7, 100, 1<<20)
				_, cause := call(in)
				if i == 0 {
					first, total = cause, total+in.spent
				} else if cause != first || in.spent != all[0].spent {
					t.Fatalf("%d fuel and %q, against %d and %q", in.spent, cause, all[0].spent, first)
				}
			}
		}
		for _, f := range all[1].Profile().Functions() {
			inProfile += f.Fuel
		}
		if inProfile != total {
			t.Fatalf("the profile holds %d fuel of %d", inProfile, total)
		}
	})
}

func TestRestoreIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		binary, h := g.module(), newHost(t, engines[pick(g, "compiler", "interpreter")]())
		defer h.Close(background)
		fresh := func() *instance {
			in, err := h.load(binary, generatedOptions)
			must(t, err)
			return in
		}
		in := fresh()
		snapshots, states := []*Snapshot{in.mustSnapshot(t, nil)}, []state{in.state()}
		for range 60 {
			h.budget = pick(g, 1<<30, 1<<30, g.Int64N(1000))
			g.callFor()(in)
			if view, ok := in.Writable(g.address(), g.distance()); ok {
				copy(view, bytes.Repeat([]byte{0xee}, len(view)))
			}
			if g.IntN(8) == 0 {
				snapshots, states = append(snapshots, in.mustSnapshot(t, pick(g, snapshots...))), append(states, in.state())
				continue
			}
			i := g.IntN(len(snapshots))
			if fits := in.Size() <= uint64(len(states[i].memory)); fits != in.Fits(snapshots[i]) {
				t.Fatalf("Fits is %v", !fits)
			} else if !fits {
				in = fresh()
				in.Adopt(snapshots[0])
			}
			if !in.Restore(snapshots[i]) || in.At() != snapshots[i] || !reflect.DeepEqual(in.state(), states[i]) {
				t.Fatalf("snapshot %d was not restored", i)
			}
		}
	})
}

// TestBinaryenModulesAreUnchanged covers the opcodes and shapes that generator does not.
func TestBinaryenModulesAreUnchanged(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	source, path := rand.NewChaCha8([32]byte(buffer{}.signed(int64(seed)).raw(make([]byte, 32)...))), filepath.Join(t.TempDir(), "m")
	calls := 0
	for i := range 40 {
		noise := make([]byte, 20_000)
		_, _ = source.Read(noise)
		must(t, os.WriteFile(path, noise, 0o600))
		run(t, "wasm-opt", "-ttf", path, "-o", path+".wasm", "--mvp-features", "--denan", "--enable-simd", "--enable-bulk-memory",
			"--enable-sign-ext", "--enable-mutable-globals", "--enable-nontrapping-float-to-int", "--enable-multivalue", "--enable-reference-types")
		binary := read(t, path+".wasm")
		if validate(background, binary) != nil { // now and then binaryen uses an opcode from after WebAssembly 2.0
			if _, err := Rewrite(background, binary, Options{MaxMemory: 64 << 20}); err == nil {
				t.Error("an invalid module was rewritten")
			}
			continue
		}
		calls += compareExports(t, engines[[]string{"compiler", "interpreter"}[i%2]](), binary)
	}
	if t.Logf("%d calls", calls); calls < 200 {
		t.Error("too few calls to mean much")
	}
}

func compareExports(t *testing.T, config wazero.RuntimeConfig, binary []byte) (calls int) {
	h := newHost(t, config)
	defer h.Close(background)
	compiled, err := h.CompileModule(background, binary)
	must(t, err)
	h.stub(t, binary, "fuzzing-support", func(string, api.Module, []uint64) uint64 { return 0 })
	plain, err := h.instantiate(binary)
	must(t, err)
	metered, err := h.load(binary, Options{MaxMemory: 64 << 20})
	must(t, err)
	base, memory := metered.mustSnapshot(t, nil), bytes.Clone(metered.guestMemory())

	exports := compiled.ExportedFunctions()
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		params := exports[name].ParamTypes()
		args := make([]uint64, len(params)+bytes.Count(params, []byte{typeV128}))
		before, trapBefore := plain.outcome(name, args...)
		after, trapAfter := metered.outcome(name, args...)
		if !slices.Equal(before, after) || trapBefore != trapAfter || !bytes.Equal(plain.guestMemory(), metered.guestMemory()) {
			t.Fatalf("%s gives %v %q, gave %v %q, or memory differs", name, after, trapAfter, before, trapBefore)
		}
		calls++
	}
	metered.all()[metered.prefix-taintedFlag] = 0 // only memory is compared
	if metered.Restore(base) && !bytes.Equal(metered.guestMemory(), memory) {
		t.Fatal("memory was not restored")
	}
	return calls
}

func FuzzRewrite(f *testing.F) {
	for seed := range uint64(4) {
		f.Add((&generator{Rand: rand.New(rand.NewPCG(seed, 0))}).module(), seed == 0)
	}
	f.Add([]byte(header+"\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x08\x01\x00\x0a\x09\x01\x07\x00\x03\x40\x0c\x00\x0b\x0b"+
		"\x00\x13\x04name\x01\x04\x01\x00\x01f\x02\x06\x01\x00\x01\x00\x01x"), true)
	f.Fuzz(func(t *testing.T, binary []byte, profile bool) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		metered, err := Rewrite(background, binary, Options{MaxMemory: 1 << 20, Profile: profile})
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20+uint64(len(binary))<<16 {
			t.Fatalf("%d bytes of input allocated %d", len(binary), used)
		}
		if err == nil {
			must(t, validate(background, metered))
		} else if !strings.Contains(err.Error(), ": ") {
			t.Fatalf("no remedy in %q", err)
		}
	})
}
