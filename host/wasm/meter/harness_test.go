package meter

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

var (
	background   = context.Background()
	errOutOfFuel = errors.New("out of fuel")
	engines      = map[string]func() wazero.RuntimeConfig{
		"compiler":    wazero.NewRuntimeConfig,
		"interpreter": wazero.NewRuntimeConfigInterpreter,
	}
)

// fataler is what testing.T and rapid.T share.
type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t fataler, err error) {
	if err != nil {
		t.Helper()
		t.Fatalf("%v", err)
	}
}

// A host is a runtime that hands out fuel in slices.
type host struct {
	wazero.Runtime
	running       *Machine
	reserve       int64
	slice, budget int64
	deepestDebt   int64
}

func newHost(t fataler, config wazero.RuntimeConfig) *host {
	h := &host{Runtime: wazero.NewRuntimeWithConfig(background, config), slice: 1 << 20, budget: 1 << 40}
	_, err := h.NewHostModuleBuilder(HostModule).NewFunctionBuilder().
		WithGoFunction(api.GoFunc(func(context.Context, []uint64) { h.refuel() }), nil, nil).
		Export(RefuelImport).Instantiate(background)
	must(t, err)
	return h
}

func (h *host) refuel() {
	h.deepestDebt = max(h.deepestDebt, -h.running.Fuel())
	left := h.reserve + h.running.Fuel()
	if left < 0 {
		panic(errOutOfFuel)
	}
	h.running.SetFuel(min(left, h.slice))
	h.reserve = left - h.running.Fuel()
}

// An instance is a module on a host. It has a Machine if the module is metered.
type instance struct {
	*Machine
	host   *host
	module api.Module
	spent  int64 // by the last call
}

func (h *host) instantiate(binary []byte) (*instance, error) {
	module, err := h.InstantiateWithConfig(background, binary, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	if err != nil {
		return nil, err
	}
	return &instance{host: h, module: module}, nil
}

// load rewrites and instantiates a module, and runs its start function.
func (h *host) load(binary []byte, o Options) (*instance, error) {
	metered, err := Rewrite(background, binary, o)
	if err != nil {
		return nil, err
	}
	in, err := h.instantiate(metered)
	if err != nil {
		return nil, err
	}
	if in.Machine, err = Attach(in.module); err == nil && in.module.ExportedFunction(StartExport) != nil {
		_, err = in.call(StartExport)
	}
	return in, err
}

func (in *instance) call(name string, args ...uint64) ([]uint64, error) {
	if h := in.host; in.Machine != nil {
		h.running, h.reserve = in.Machine, h.budget
		in.SetFuel(0)
		in.room.Set(in.fullRoom) // as Restore would, for tests that keep state from call to call
		defer func() { in.spent = h.budget - h.reserve - in.Fuel() }()
	}
	return in.module.ExportedFunction(name).Call(background, args...)
}

func (in *instance) guestMemory() []byte {
	if in.Machine != nil {
		return in.all()[in.prefix:]
	}
	all, _ := in.module.Memory().Read(0, in.module.Memory().Size())
	return all
}

// trap is an error's cause without its stack trace.
func trap(err error) string {
	if err == nil {
		return ""
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return cause
}

func run(t testing.TB, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(testenv.Need(t, program), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func wat(t testing.TB, text string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "module")
	must(t, os.WriteFile(path+".wat", []byte(text), 0o600))
	run(t, "wat2wasm", "--enable-all", "--debug-names", "--no-check", path+".wat", "-o", path+".wasm")
	return read(t, path+".wasm")
}

// stub supplies every function that a module imports from one other. Each returns what do does.
func (h *host) stub(t fataler, binary []byte, from string, do func(name string, m api.Module, stack []uint64) uint64) {
	m, err := parse(binary)
	must(t, err)
	stubs := h.NewHostModuleBuilder(from)
	for r := (reader{m.imports.items, &err}); r.more(); {
		r.sized()
		name, _, sig := string(r.sized()), r.byte(), m.signature(&r)
		stubs.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(func(_ context.Context, m api.Module, stack []uint64) {
			result := do(name, m, stack)
			for i := range stack {
				stack[i] = result
			}
		}), sig.params, sig.results).Export(name)
	}
	_, err = stubs.Instantiate(background)
	must(t, err)
}

// outcome is call in a form that compares: without the undefined half of a 32-bit result, or a function's address.
func (in *instance) outcome(name string, args ...uint64) ([]uint64, string) {
	results, err := in.call(name, args...)
	rest := results
	for _, t := range in.module.ExportedFunction(name).Definition().ResultTypes() {
		switch {
		case err != nil:
			return nil, trap(err)
		case t == typeI32 || t == typeF32:
			rest[0] = uint64(uint32(rest[0]))
		case t == typeFuncref:
			rest[0] = min(rest[0], 1)
		case t == typeV128:
			rest = rest[1:]
		}
		rest = rest[1:]
	}
	return results, trap(err)
}
