package meter

// Limits on a module. Those on counts bound what wazero allocates while it decodes.
const (
	maxModuleBytes  = 32 << 20
	maxMemory       = 1 << 30 // keeps every address, prefix included, below 2^31
	maxItems        = 250_000 // types, functions, segments, names, targets of one branch
	maxLinks        = 10_000  // imports, exports, globals
	maxArity        = 128
	maxLocals       = 50_000  // in one function
	maxValues       = 4 << 20 // locals, and multiple results of calls and blocks, in all functions
	maxNesting      = 50_000
	maxTables       = 64
	maxTableEntries = 1 << 20 // shared equally among the tables, growth included

	// wazero's compiler does work for each local and mutable global at each branch and call.
	maxFunctionWork = 16 << 20
	maxModuleWork   = 256 << 20
)

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

// Kinds of import and export.
const (
	kindFunc = iota
	kindTable
	kindMemory
	kindGlobal
)

const header = "\x00asm\x01\x00\x00\x00"

// A module is the original, parsed. Sections that need little change are held in their output form,
// with functions renumbered to make room for the refuel import.
type module struct {
	types     []signature
	funcs     []uint32 // the type of each function, imports first
	bodies    []body
	globals   []global
	memory    limits // zero if there is none
	data      []segment
	dataCount uint32 // zero unless code may name segments
	names     map[uint32][]byte

	imports, tables, globalSection, exports, elements vector

	values, entries, mutables, work uint64 // running totals, for their limits
}

type signature struct{ params, results []byte }

type limits struct{ min, max uint32 }

type global struct {
	valueType byte
	mutable   bool
}

// restorable reports whether the host can read and write g whole.
func (g global) restorable() bool { return g.valueType >= typeF64 }

type segment struct {
	passive bool
	offset  uint32
	bytes   []byte
}

type body struct {
	localGroups vector
	locals      uint32 // parameters included
	code        []byte
	length      int  // in instructions
	branches    int  // instructions after which a basic block may start
	calls       bool // other guest functions
}

// renumber gives a function's index in the output.
func (m *module) renumber(function uint32) uint32 {
	if function < m.imports.n {
		return function
	}
	return function + 1
}
