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

// Digest returns the SHA-256 of the file as it was given.
func (m *Module) Digest() call.Digest { return m.program.key.digest }

// Entries holds the sorted names of a module's entries for each Role. The unnamed entry is "".
type Entries [len(roleNames)][]string

// Entries returns what the module exports.
func (m *Module) Entries() (entries Entries) {
	if f := m.program.flavour; f != nil {
		return Entries{f.entries(), f.entries(), f.entries()}
	}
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
	case functions[commandStart] != nil:
		return nil, errors.New("the module is a command, which exports _start: build it as a library " +
			"(Go: -buildmode=c-shared; clang: -mexec-model=reactor) that exports decide, project or screen")
	case !hasRole:
		return nil, errors.New("the module exports no function decide, project or screen: export one, or decide_NAME for the entry NAME")
	}
	return exports, checkTypes(compiled, signature{"", "i"}, exports...)
}

// checkTypes checks those of the named functions that the module exports.
func checkTypes(compiled wazero.CompiledModule, want signature, names ...string) error {
	functions := compiled.ExportedFunctions()
	for _, name := range names {
		if f := functions[name]; f != nil && !want.matches(f) {
			return fmt.Errorf("the module exports %.100q as %s: declare it as %s", name, describe(f.ParamTypes(), f.ResultTypes()), want)
		}
	}
	return nil
}
