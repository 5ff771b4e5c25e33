package wasm

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/tetratelabs/wazero/api"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

const (
	// fuelSlice is about a tenth of a millisecond. Go cannot preempt guest code, so the collector waits this long at most.
	fuelSlice = 250_000
	// maxKeptBuffer bounds what an idle instance holds on to.
	maxKeptBuffer = 256 << 10
)

// maxRunTime backs fuel up. Only a test changes it.
var maxRunTime = 10 * time.Second

// A run is an instance, and the host's side of what it is doing now.
type run struct {
	// Context is empty. wazero hands each import the context of the call, so a run poses as one and needs no lookup.
	context.Context
	program   *program
	instance  api.Module
	space     *mapping
	machine   *meter.Machine
	functions []api.Function // like program.exports, and filled in on first use
	stack     [2]uint64

	// These outlive a run only to save allocations.
	spelling, name []byte
	lastReason     string
	log            guestLog

	runState
}

// runState is zero between runs.
type runState struct {
	ctx      context.Context
	setup    *Setup
	role     Role
	question call.Question // with no Call before and in init
	out      Output
	edits    *edits

	stdio      *stdio // in a command
	evaluating *heap  // while Rego may call a built-in

	budget   int64 // 0 until the first slice is spent, if it is the default
	granted  int64 // in all slices so far
	fuel     int64 // what is left of them; the machine has the true count while guest code runs
	deadline time.Time

	time, tokens jsontree.Value // made when first read
	spelled      node           // whose text is in spelling
	hasSpelled   bool
	facts        []fact
	factBytes    int
	random       rand.PCG

	trace       *Trace
	factsBefore int // in trace, from earlier runs
}

func (r *run) begin(ctx context.Context, setup *Setup, budget uint64) {
	r.ctx, r.setup, r.budget, r.granted = ctx, setup, int64(min(budget, math.MaxInt64/2)), fuelSlice
	if budget != 0 {
		r.granted = min(r.budget, fuelSlice)
	}
	r.fuel = r.granted
}

func (r *run) reset() {
	r.runState = runState{}
	r.log.all, r.log.lastWords = r.log.all[:0], r.log.lastWords[:0]
	if cap(r.spelling)+cap(r.name) > maxKeptBuffer {
		r.spelling, r.name = nil, nil
	}
}

func (r *run) discard() {
	r.retireProfile()
	r.instance.Close(r.Context)
	r.space.unmap()
}

func (r *run) function(export int) api.Function {
	if r.functions == nil {
		r.functions = make([]api.Function, len(r.program.exports))
	}
	if r.functions[export] == nil {
		r.functions[export] = r.instance.ExportedFunction(r.program.exports[export])
	}
	return r.functions[export]
}

// call runs guest code. An import ends it early by panicking with a *Fault, which wazero turns into the error.
func (r *run) call(f api.Function) (int32, *Fault) {
	r.machine.SetFuel(r.fuel)
	err := f.CallWithStack(r, r.stack[:])
	if err != nil {
		if fault, ok := errors.AsType[*Fault](err); ok {
			return 0, fault
		}
	}
	switch r.fuel = r.machine.Fuel(); {
	case r.fuel < 0 && r.overBudget():
		return 0, r.outOfFuel()
	case err != nil:
		return 0, r.trapped(firstLine(err))
	}
	return int32(r.stack[0]), nil
}

// charge pays for work that an import is about to do.
func (r *run) charge(fuel int) {
	if r.fuel -= int64(fuel); r.fuel < 0 {
		r.refuel()
	}
}

// refuel hands out the next slice, once others have had their turn.
func (r *run) refuel() {
	if r.overBudget() {
		panic(r.outOfFuel())
	}
	runtime.Gosched()
	switch now := time.Now(); {
	case r.ctx.Err() != nil:
		panic(stopped(r.ctx))
	case r.deadline.IsZero():
		r.deadline = now.Add(maxRunTime)
	case now.After(r.deadline):
		panic(faultf(CodeTimeout, "the plugin ran for more than %v: make it do less, or send it less", maxRunTime))
	}
	spent := r.granted - r.fuel
	r.fuel = min(fuelSlice, r.budget-spent)
	r.granted = spent + r.fuel
}

func (r *run) overBudget() bool {
	if r.budget == 0 {
		r.budget = abi.BaseFuel
		for _, p := range [...]part{partArguments, partResult, partPreview, partDefinition, partSettings} {
			r.budget += int64(fuelFor(r.root(p)))
		}
		if r.stdio != nil {
			r.budget *= commandFuel
		}
	}
	return r.granted-r.fuel > r.budget
}

// fuelFor is what a part of the input adds to the default budget. Work on a value costs much the same however short it is.
func fuelFor(part jsontree.Value) uint64 {
	return abi.FuelPerByte*uint64(len(part.Raw())) + abi.FuelPerValue*uint64(max(0, part.Span()-1))
}

func (r *run) spent() uint64 {
	if r.fuel < 0 && r.overBudget() {
		return uint64(r.budget)
	}
	return uint64(r.granted - r.fuel)
}
