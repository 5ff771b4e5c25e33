// Package wasm loads plugins and runs them under the ABI of docs/abi.md.
//
// A run is a pure function of the module, its settings, the input and the facts that it asks for: it starts from the
// snapshot that init left, whichever instance serves it. Whatever a plugin does, its run ends in an Output or a *Fault.
//
// An [Engine] compiles a [Module], which with settings becomes a [Plugin]. All three are safe for concurrent use.
package wasm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/internal/progress"
)

// An Engine compiles modules, each once however often it is loaded.
type Engine struct {
	// Profile, if set before the first Load, makes modules count what they run, for [Module.Profile]. It slows them.
	Profile bool
	// OnRun, if set before the first Load, is told the fuel of each run, and the code of its fault if it had one.
	OnRun func(fuel uint64, fault call.Code)

	cache   cache
	loading sync.WaitGroup

	mu       sync.Mutex
	programs map[programKey]*program // nil once closed
}

// The memory limit is part of the rewritten code.
type programKey struct {
	digest    call.Digest
	maxMemory uint64
	profile   bool
}

// NewEngine returns an engine that keeps compiled code in cacheDir, or nowhere if that is "" or cannot be made.
// What is found there is run, so a folder that others can write to is an error.
func NewEngine(cacheDir string) (*Engine, error) {
	cache, err := openCache(cacheDir)
	if err != nil {
		return nil, err
	}
	return &Engine{cache: cache, programs: map[programKey]*program{}}, nil
}

// Load compiles a module and runs its start. A maxMemory of 0 is 128 MiB. The caller must close the module,
// and must not change binary.
func (e *Engine) Load(ctx context.Context, binary []byte, maxMemory uint64) (*Module, error) {
	p, err := e.share(programKey{sha256.Sum256(binary), cmp.Or(maxMemory, abi.DefaultMemory), e.Profile}, binary)
	if err != nil {
		return nil, err
	}
	defer progress.Begin("compiling policies").End()
	select {
	case <-p.ready:
		err = p.err
	case <-ctx.Done():
		err = fmt.Errorf("loading the module was stopped: %w", context.Cause(ctx))
	}
	if err != nil {
		e.unshare(p)
		return nil, err
	}
	return &Module{engine: e, program: p}, nil
}

// share counts one more user of a program. The first starts the build, which goes on for as long as any wants it.
func (e *Engine) share(key programKey, binary []byte) (*program, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.programs == nil {
		return nil, errors.New("the engine is closed: load modules before closing it")
	}
	p := e.programs[key]
	if p == nil {
		ctx, cancel := context.WithCancel(context.Background())
		p = newProgram(key, cancel)
		e.programs[key] = p
		e.loading.Go(func() {
			p.err = p.build(ctx, e.cache, binary)
			close(p.ready)
		})
	}
	p.users++
	return p, nil
}

func (e *Engine) unshare(p *program) {
	e.mu.Lock()
	p.users--
	unused := p.users == 0
	if unused {
		delete(e.programs, p.key)
	}
	e.mu.Unlock()
	if unused {
		p.close()
	}
}

// Close closes every module. Runs in flight finish.
func (e *Engine) Close() {
	e.mu.Lock()
	programs := e.programs
	e.programs = nil
	e.mu.Unlock()
	for _, p := range programs {
		p.close()
	}
	e.loading.Wait()
}
