// Package meter rewrites a WebAssembly 2.0 module so that its runs can be bounded and undone,
// and reads the result's layout at run time, so that no other package needs to.
//
// A rewritten module computes what the original does, and also
//   - pays fuel for its instructions, and calls the host when the fuel is negative (fuel.go);
//   - traps when its call stack grows too deep (fuel.go);
//   - marks a card of memory near each byte that it writes (marks.go), so that
//     [Machine.Restore] copies back only what a run touched.
//
// The guest's memory sits above a prefix that it cannot address:
//
//	| one byte for each card | profile | unused | flags | guest memory ...
//	0                                                   prefix
//
// An opcode or feature that this package does not know is an error, never passed through.
package meter

import (
	"context"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Version changes whenever Rewrite's output does. It belongs in the key of any cache of that output.
const Version = 1

const (
	// HostModule and RefuelImport name the one import that Rewrite adds, of type () -> ().
	// It is called when the fuel is negative, and must make it non-negative or panic.
	// A run can also return with negative fuel, so the caller looks once more afterwards.
	HostModule   = "tollgate_meter"
	RefuelImport = "refuel"

	// StartExport is the original's start function, if it has one. Instantiation does not run it.
	StartExport = reserved + "start"
)

// The exports through which a rewritten module describes itself to Attach.
const (
	reserved      = HostModule + "."
	fuelExport    = reserved + "fuel"
	roomExport    = reserved + "room"    // bytes of call stack left
	prefixExport  = reserved + "prefix"  // the address of the guest's byte 0
	profileExport = reserved + "profile" // start<<32 | end
	probeExport   = reserved + "probe"
	globalExport  = reserved + "global." // and a number, from 0
)

const (
	pageBits = 16
	pageSize = 1 << pageBits
	cardBits = 10 // Restore scans one byte a card, and that costs more than copying larger ones
	cardSize = 1 << cardBits

	// Flags are bytes, this far below the guest's memory.
	taintedFlag = 1 // state that Restore cannot undo was written
	refusedFlag = 2 // a memory.grow failed
	flagBytes   = 2
)

// Options configure Rewrite.
type Options struct {
	// MaxMemory is the bytes of memory that the guest may have, rounded down to pages. At most 1 GiB.
	MaxMemory uint64
	// Profile adds the counters that [Machine.Profile] reads. It does not change the fuel.
	Profile bool
}

// Rewrite checks a module and returns its metered form, which holds all that [Attach] needs.
func Rewrite(ctx context.Context, binary []byte, o Options) ([]byte, error) {
	if o.MaxMemory > maxMemory {
		return nil, fmt.Errorf("a memory limit of %d bytes is too large: set 1 GiB or less", o.MaxMemory)
	}
	// wazero allocates for whatever count it decodes, so parse caps them first.
	m, err := parse(binary)
	if err != nil {
		return nil, err
	}
	// Validating only the output would let the original name the globals and functions that are added.
	if err := validate(ctx, binary); err != nil {
		return nil, fmt.Errorf("the module is not valid: %w: %s", err, rebuild)
	}
	return rewrite(m, o)
}

// validate has wazero check a module. It has no call for that alone, and would go on to translate the module into
// thirty times its size. So it is stopped at the step between, where it asks for the functions' listeners.
func validate(ctx context.Context, binary []byte) error {
	type valid struct{}
	defer func() {
		if cause := recover(); cause != nil && cause != (valid{}) {
			panic(cause)
		}
	}()
	stop := experimental.FunctionListenerFactoryFunc(func(api.FunctionDefinition) experimental.FunctionListener { panic(valid{}) })
	return interpret(experimental.WithFunctionListenerFactory(ctx, stop), binary, func(wazero.CompiledModule) {})
}

func interpret(ctx context.Context, binary []byte, look func(wazero.CompiledModule)) error {
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter().WithDebugInfoEnabled(false))
	defer runtime.Close(ctx)
	decoded, err := runtime.CompileModule(ctx, binary)
	if err == nil {
		look(decoded)
	}
	return err
}

// Examine shows look a valid module as it was written, and runs none of it.
func Examine(ctx context.Context, binary []byte, look func(wazero.CompiledModule)) error {
	if _, err := parse(binary); err != nil {
		return err
	}
	return interpret(ctx, binary, look)
}
