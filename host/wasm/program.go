package wasm

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// startFuel is for the start function and _initialize together, which set up a language's whole runtime.
const startFuel = 10 * abi.BaseFuel

// A program is a compiled module and its instances, shared by all who loaded the same bytes.
// It has a wazero runtime to itself, so that closing it frees all of it and touches no other.
type program struct {
	key    programKey
	users  int // under the engine's lock
	cancel context.CancelFunc
	ready  chan struct{} // closed when the fields below are set
	err    error

	code
	flavour flavour  // nil for a module that is written to the ABI
	exports []string // the functions that the host calls
	// base is what a new instance is at, and loaded is where a plugin starts from. Only a flavour makes them differ.
	base, loaded *meter.Snapshot
	pool
	retired meter.Counts // of the instances that are gone; under the pool's lock
}

// code is a rewritten module, compiled.
type code struct {
	runtime  wazero.Runtime
	store    wazero.CompilationCache // owns the machine code if that is cached
	compiled wazero.CompiledModule
}

func newProgram(key programKey, cancel context.CancelFunc) *program {
	cores := runtime.GOMAXPROCS(0)
	p := &program{key: key, cancel: cancel, ready: make(chan struct{})}
	p.maxIdle, p.maxBusy = 2*cores, 32+4*cores
	p.freed = make(chan struct{}, p.maxBusy)
	p.busy = 1 // the build counts as a run, so that close leaves the runtime to it
	return p
}

func (p *program) build(ctx context.Context, cache cache, file []byte) (err error) {
	var first *run
	defer func() { p.release(first) }()
	binary, bundleData, err := Unbundle(file)
	if err != nil {
		return err
	}
	if p.code, err = cache.compile(ctx, p.key, binary); err != nil {
		return err
	}
	p.flavour = flavourOf(p.compiled, binary, bundleData)
	imports, err := p.checkLinks()
	if err != nil {
		return err
	}
	if err = link(ctx, p.runtime, p.compiled, imports); err != nil {
		return err
	}
	if first, err = p.instantiate(ctx); err != nil {
		return err
	}
	p.base, err = first.machine.Snapshot(nil)
	if p.loaded = p.base; err != nil || p.flavour == nil {
		return err
	}
	return p.loadFlavour(ctx, first)
}

// maxCompilers bounds the memory of a compile, since each takes some 25 MB for a Go module.
const maxCompilers = 4

// compile turns a rewritten module into machine code, which wazero keeps in dir unless that is "".
func compile(ctx context.Context, metered []byte, dir string) (c code, err error) {
	if c, err = newRuntime(ctx, dir); err != nil {
		return code{}, err
	}
	ctx = experimental.WithCompilationWorkers(ctx, min(runtime.GOMAXPROCS(0), maxCompilers))
	if c.compiled, err = c.runtime.CompileModule(ctx, metered); err != nil {
		c.free()
		return code{}, err
	}
	return c, nil
}

// wazeroSetUp is held while wazero makes a cache or a compiler, since both write its version to a global with no lock.
var wazeroSetUp sync.Mutex

func newRuntime(ctx context.Context, dir string) (c code, err error) {
	wazeroSetUp.Lock()
	defer wazeroSetUp.Unlock()
	config := wazero.NewRuntimeConfig().WithDebugInfoEnabled(false)
	if dir != "" {
		if c.store, err = wazero.NewCompilationCacheWithDir(dir); err != nil {
			return code{}, err
		}
		config = config.WithCompilationCache(c.store)
	}
	c.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	return c, nil
}

func (c code) free() {
	if c.runtime != nil {
		c.runtime.Close(context.Background())
	}
	if c.store != nil {
		c.store.Close(context.Background())
	}
}

// instantiate returns a new instance that has run its start. That is deterministic, so it ends at p.base.
func (p *program) instantiate(ctx context.Context) (*run, error) {
	pages, _ := p.compiled.ExportedMemories()[abi.Memory].Max()
	withMemory, space, err := reserve(context.Background(), int(pages)<<16)
	if err != nil {
		return nil, errNoMemory()
	}
	r := &run{Context: context.Background(), program: p, space: space}
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions()
	if r.instance, err = p.runtime.InstantiateModule(withMemory, p.compiled, config); err != nil {
		space.unmap()
		return nil, fmt.Errorf("the module cannot start (%s): rebuild it", firstLine(err))
	}
	if r.machine, err = meter.Attach(r.instance); err == nil {
		err = r.start(ctx)
	}
	if err != nil {
		r.discard()
		return nil, err
	}
	r.machine.Profile().ForgetFuel() // how many instances start is no concern of a run's
	return r, nil
}

func (r *run) start(ctx context.Context) error {
	defer r.reset()
	r.begin(ctx, &Setup{}, startFuel)
	for _, name := range []string{meter.StartExport, abi.Initialize} {
		if f := r.instance.ExportedFunction(name); f != nil {
			if _, fault := r.call(f); fault != nil {
				return fault.during("the module's start")
			}
		}
	}
	return nil
}
