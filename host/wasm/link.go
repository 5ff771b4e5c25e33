package wasm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// A hostFunction is what an import links to.
type hostFunction struct {
	signature
	do func(r *run, stack []uint64)
}

var meterImports = map[string]hostFunction{meter.RefuelImport: {do: func(r *run, _ []uint64) { r.refuel() }}}

// link gives a module the imports that it names, and nothing else.
func link(ctx context.Context, runtime wazero.Runtime, compiled wazero.CompiledModule, offered map[string]map[string]hostFunction) error {
	sources := slices.Sorted(maps.Keys(offered))
	offered[meter.HostModule] = meterImports
	builders := map[string]wazero.HostModuleBuilder{}
	for _, imported := range compiled.ImportedFunctions() {
		from, name, _ := imported.Import()
		f, known := offered[from][name]
		if !known {
			return errUnknownImport(from, name, sources)
		}
		if !f.matches(imported) {
			return fmt.Errorf("the module imports %s from %s as %s: declare it as %s",
				name, from, describe(imported.ParamTypes(), imported.ResultTypes()), f.signature)
		}
		if builders[from] == nil {
			builders[from] = runtime.NewHostModuleBuilder(from)
		}
		price := abi.FuelCall
		if from == meter.HostModule {
			price = 0 // or the fuel would depend on how it is sliced
		}
		builders[from].NewFunctionBuilder().WithGoFunction(metered(price, f.do), valueTypes(f.params), valueTypes(f.results)).Export(name)
	}
	for _, builder := range builders {
		if _, err := builder.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

// metered lends an import the guest's fuel, to charge against.
func metered(price int, do func(*run, []uint64)) api.GoFunc {
	return func(ctx context.Context, stack []uint64) {
		r := ctx.(*run)
		r.fuel = r.machine.Fuel()
		if price > 0 {
			r.charge(price)
		}
		do(r, stack)
		r.machine.SetFuel(r.fuel)
	}
}

func errUnknownImport(from, name string, sources []string) error {
	switch {
	case from == abi.Module && !slices.Contains(sources, from):
		return fmt.Errorf("the module imports from %s, but exports no function decide, project or screen: export one, and build it as a library", from)
	case from == abi.Module:
		return fmt.Errorf("the module imports %.100q, which %s does not have: use only %s",
			name, from, strings.Join(slices.Sorted(maps.Keys(abiImports)), ", "))
	case strings.HasPrefix(from, "tollgate_v"):
		return fmt.Errorf("the module is for the ABI %.100q, and this tollgate has %s: upgrade tollgate, or rebuild the module with this version's SDK",
			from, abi.Module)
	}
	return fmt.Errorf("the module imports %.100q from %.100q, which tollgate does not provide: build it to import only from %s",
		name, from, strings.Join(sources, " and "))
}

// A signature has a letter for each value: i for an i32, and I for an i64.
type signature struct{ params, results string }

func valueTypes(letters string) (types []api.ValueType) {
	for _, letter := range letters {
		types = append(types, map[rune]api.ValueType{'i': api.ValueTypeI32, 'I': api.ValueTypeI64}[letter])
	}
	return types
}

func (s signature) matches(f api.FunctionDefinition) bool {
	return slices.Equal(f.ParamTypes(), valueTypes(s.params)) && slices.Equal(f.ResultTypes(), valueTypes(s.results))
}

func (s signature) String() string { return describe(valueTypes(s.params), valueTypes(s.results)) }

func describe(params, results []api.ValueType) string {
	list := func(types []api.ValueType) string {
		var names []string
		for _, t := range types {
			names = append(names, api.ValueTypeName(t))
		}
		return "(" + strings.Join(names, ", ") + ")"
	}
	return list(params) + " -> " + list(results)
}
