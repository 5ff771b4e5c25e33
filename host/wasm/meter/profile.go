package meter

import (
	"encoding/binary"
	"slices"
	"strconv"
)

// A FunctionProfile sums up one function's runs since its instance began.
type FunctionProfile struct {
	Name              string // from the name section, else "$" and the function's index in the original
	Blocks, BlocksRun int    // basic blocks: all, and those entered at least once
	Fuel              int64  // charged by its own code, without that of its callees
}

// The profile is one record for each function, little-endian:
//
//	fuel u64, blocks u32, name length u32, name, a u64 count of runs for each block
const (
	recordBlocks = 8
	recordName   = 12
	recordHeader = 16
	counterBytes = 8
)

// A profiler lays out the records and emits the code that updates them. A nil one does nothing.
type profiler struct {
	start   uint32 // the address of records
	records []byte
	current uint32 // where in records the function's record starts
	counted bool   // the current basic block has its counter
}

func (m *module) nameOf(function uint32) []byte {
	if name, ok := m.names[function]; ok {
		return name
	}
	return strconv.AppendUint([]byte("$"), uint64(function), 10)
}

// profileBound is at least the size of the records, which must be known before any code is emitted.
func (m *module) profileBound() uint32 {
	size := 0
	for _, h := range helpers {
		size += recordHeader + len(reserved+h.name)
	}
	for i, b := range m.bodies {
		size += recordHeader + len(m.nameOf(m.imports.n+uint32(i))) + counterBytes*(1+b.branches)
	}
	return uint32(size)
}

func (p *profiler) end() uint32 { return p.start + uint32(len(p.records)) }

func (p *profiler) begin(name []byte) {
	if p != nil {
		p.current, p.counted = uint32(len(p.records)), false
		p.records = append(p.records, make([]byte, recordName)...)
		p.records = append(binary.LittleEndian.AppendUint32(p.records, uint32(len(name))), name...)
	}
}

// split ends a basic block.
func (p *profiler) split() {
	if p != nil {
		p.counted = false
	}
}

// count comes before each instruction that costs fuel, and gives the first of a basic block a counter.
func (p *profiler) count(b buffer) buffer {
	if p == nil || p.counted {
		return b
	}
	counter, blocks := p.end(), p.records[p.current+recordBlocks:]
	binary.LittleEndian.PutUint32(blocks, binary.LittleEndian.Uint32(blocks)+1)
	p.records, p.counted = append(p.records, make([]byte, counterBytes)...), true
	return b.increase(counter, func(b buffer) buffer { return b.i64(1) })
}

func (p *profiler) charge(b buffer, amount func(buffer) buffer) buffer {
	if p == nil {
		return b
	}
	return b.increase(p.start+p.current, amount)
}

func (b buffer) increase(address uint32, amount func(buffer) buffer) buffer {
	return amount(b.i32(0).i32(0).access(opI64Load, address)).raw(opI64Add).access(opI64Store, address)
}

// Counts is the profile of one instance, or the sum of several of one module.
type Counts []byte

// Profile returns the instance's counts, which are empty unless it was rewritten with Options.Profile.
// They are part of its memory. Restore does not reset them, and what the host charges is not in them.
func (m *Machine) Profile() Counts { return m.all()[m.profile.start:m.profile.end] }

// A record is one function's part of some Counts.
type record struct{ fuel, name, runs []byte }

func (c Counts) records() (all []record) {
	for len(c) > 0 {
		nameEnd := recordHeader + binary.LittleEndian.Uint32(c[recordName:])
		end := nameEnd + counterBytes*binary.LittleEndian.Uint32(c[recordBlocks:])
		all, c = append(all, record{c[:counterBytes], c[recordHeader:nameEnd], c[nameEnd:end]}), c[end:]
	}
	return all
}

// ForgetFuel sets each function's fuel to 0.
func (c Counts) ForgetFuel() {
	for _, r := range c.records() {
		clear(r.fuel)
	}
}

// Plus returns new counts that sum c and other, which may be empty.
func (c Counts) Plus(other Counts) Counts {
	add := func(to, from []byte) {
		for i := 0; i < len(to); i += counterBytes {
			binary.LittleEndian.PutUint64(to[i:], binary.LittleEndian.Uint64(to[i:])+binary.LittleEndian.Uint64(from[i:]))
		}
	}
	c = slices.Clone(c)
	sums := c.records()
	for i, r := range other.records() {
		add(sums[i].fuel, r.fuel)
		add(sums[i].runs, r.runs)
	}
	return c
}

// Functions returns the module's functions in order.
// Fuel for the size of bulk operations follows under names such as "tollgate_meter.memory.copy", with no blocks.
func (c Counts) Functions() (functions []FunctionProfile) {
	for _, r := range c.records() {
		f := FunctionProfile{Name: string(r.name), Blocks: len(r.runs) / counterBytes, Fuel: int64(binary.LittleEndian.Uint64(r.fuel))}
		for runs := range slices.Chunk(r.runs, counterBytes) {
			if binary.LittleEndian.Uint64(runs) > 0 {
				f.BlocksRun++
			}
		}
		if f.Blocks > 0 || f.Fuel > 0 {
			functions = append(functions, f)
		}
	}
	return functions
}
