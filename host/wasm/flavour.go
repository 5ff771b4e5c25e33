package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tetratelabs/wazero"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// A flavour is a kind of module that needs no SDK: it takes the input whole, and gives one answer for every role.
// Its methods that take a run end it, as imports do, by panicking with a *Fault.
type flavour interface {
	fmt.Stringer
	// links returns all that the module may import, and the functions that it must export.
	links() (from string, imports map[string]hostFunction, exports []export)
	// load runs once, after the module's start. Every run starts from the memory that it leaves.
	load(r *run)
	entries() []string
	configure(p *Plugin) error
	// answer runs the module, and leaves its answer in r.out.
	answer(r *run, p *Plugin)
}

// loadFuel is enough for the most data that a bundle can hold.
const loadFuel = abi.FuelPerByte * maxUnpacked

type export struct {
	name string
	signature
}

// Flavour names the kind of module: "tollgate_v1", "WASI command" or "Rego".
func (m *Module) Flavour() string {
	if f := m.program.flavour; f != nil {
		return f.String()
	}
	return abi.Module
}

// flavourOf tells a module by its exports. It returns nil for one that is written to the ABI.
func flavourOf(compiled wazero.CompiledModule, binary, bundleData []byte) flavour {
	functions := compiled.ExportedFunctions()
	for name := range functions {
		if _, _, isRole := splitExport(name); isRole {
			return nil
		}
	}
	switch {
	case functions[regoExports[opaNewContext].name] != nil:
		return &rego{binary: binary, dataJSON: bundleData}
	case functions[commandStart] != nil:
		return new(wasiCommand)
	}
	return nil
}

// checkLinks fills in p.exports, and returns what the module may import.
func (p *program) checkLinks() (imports map[string]map[string]hostFunction, err error) {
	if p.flavour == nil {
		p.exports, err = checkExports(p.compiled)
		imports = map[string]map[string]hostFunction{abi.Module: abiImports, abi.WASI: wasiImports}
	} else {
		from, functions, exports := p.flavour.links()
		imports = map[string]map[string]hostFunction{from: functions}
		for _, want := range exports {
			if f := p.compiled.ExportedFunctions()[want.name]; f == nil || !want.matches(f) {
				return nil, fmt.Errorf("a %s module must export %s as %s, and this one does not: rebuild it", p.flavour, want.name, want.signature)
			}
			p.exports = append(p.exports, want.name)
		}
	}
	if err == nil && p.compiled.ExportedMemories()[abi.Memory] == nil {
		err = errors.New(`the module has no memory of its own under the name "memory": define one, and export it`)
	}
	return imports, cmp.Or(err, checkTypes(p.compiled, signature{}, meter.StartExport, abi.Initialize))
}

// loadFlavour sets p.loaded, on an instance that is at p.base.
func (p *program) loadFlavour(ctx context.Context, r *run) (err error) {
	defer r.reset()
	r.begin(ctx, &Setup{}, loadFuel)
	if fault := catch(func() { p.flavour.load(r) }); fault != nil {
		return fault
	}
	r.machine.Profile().ForgetFuel()
	p.loaded, err = r.machine.Snapshot(p.base)
	return err
}

// catch returns the fault, if any, that ends f.
func catch(f func()) (fault *Fault) {
	defer func() {
		if cause := recover(); cause != nil {
			var ok bool
			if fault, ok = cause.(*Fault); !ok {
				panic(cause)
			}
		}
	}()
	f()
	return nil
}

// findEntry returns the first of the spellings that is an entry's name. A lone entry needs none.
func findEntry(entries []string, spellings ...string) (string, error) {
	if len(entries) == 1 && spellings[0] == "" {
		return entries[0], nil
	}
	i := slices.IndexFunc(spellings, func(name string) bool { return slices.Contains(entries, name) })
	if i < 0 {
		return "", errNoEntry(spellings[0], entries)
	}
	return spellings[i], nil
}
