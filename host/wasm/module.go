package wasm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tetratelabs/wazero"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// A Role is one of the jobs that an entry can do.
type Role uint8

// The roles.
const (
	Decide Role = iota
	Project
	Screen
)

var roleNames = [...]string{abi.Decide, abi.Project, abi.Screen}

func (r Role) String() string { return roleNames[r] }

// A Module is one user's hold on a compiled module.
type Module struct {
	engine  *Engine
	program *program
	closing sync.Once
}

// Close lets go of the module. Runs in flight finish, and other loads of the same bytes are not affected.
// Its plugins must not start another run.
func (m *Module) Close() { m.closing.Do(func() { m.engine.unshare(m.program) }) }

// Digest returns the SHA-256 of the module's bytes.
func (m *Module) Digest() call.Digest { return m.program.key.digest }

// Entries holds the sorted names of a module's entries for each Role. The unnamed entry is "".
type Entries [len(roleNames)][]string

// Entries returns what the module exports.
func (m *Module) Entries() (entries Entries) {
	for _, export := range m.program.exports {
		if role, entry, ok := splitExport(export); ok {
			entries[role] = append(entries[role], entry)
		}
	}
	return entries
}

// Names returns the sorted names of the entries that have any role.
func (e Entries) Names() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(e[:]...))))
}

func exportName(job, entry string) string {
	if entry == "" {
		return job
	}
	return job + "_" + entry
}

func splitExport(export string) (role Role, entry string, ok bool) {
	job, entry, _ := strings.Cut(export, "_")
	i := slices.Index(roleNames[:], job)
	return Role(i), entry, i >= 0 && export == exportName(job, entry)
}

// checkExports returns the exports that the ABI gives a meaning.
func checkExports(compiled wazero.CompiledModule) (exports []string, err error) {
	functions, hasRole := compiled.ExportedFunctions(), false
	for name := range functions {
		_, _, isRole := splitExport(name)
		if isRole || name == abi.Init || strings.HasPrefix(name, abi.Init+"_") {
			exports, hasRole = append(exports, name), hasRole || isRole
		}
	}
	slices.Sort(exports)
	switch {
	case functions["_start"] != nil:
		return nil, errors.New("the module is a command, which exports _start: build it as a library " +
			"(Go: -buildmode=c-shared; clang: -mexec-model=reactor) that exports decide, project or screen")
	case !hasRole:
		return nil, errors.New("the module exports no function decide, project or screen: export one, or decide_NAME for the entry NAME")
	case compiled.ExportedMemories()[abi.Memory] == nil || len(compiled.ImportedMemories()) > 0:
		return nil, errors.New(`the module has no memory of its own under the name "memory": define one, and export it`)
	}
	for _, name := range append([]string{meter.StartExport, abi.Initialize}, exports...) {
		want := signature{"", "i"}
		if name == meter.StartExport || name == abi.Initialize {
			want.results = ""
		}
		if f := functions[name]; f != nil && !want.matches(f) {
			return nil, fmt.Errorf("the module exports %.100q as %s: declare it as %s", name, describe(f.ParamTypes(), f.ResultTypes()), want)
		}
	}
	return exports, nil
}
