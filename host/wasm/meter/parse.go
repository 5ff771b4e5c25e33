package meter

import (
	"bytes"
	"errors"
	"strings"
)

func parse(binary []byte) (*module, error) {
	switch {
	case !bytes.HasPrefix(binary, []byte(header[:4])):
		return nil, errors.New("the file is not a WebAssembly module: give the compiled .wasm file, not its source or an archive")
	case !bytes.HasPrefix(binary, []byte(header)):
		return nil, errors.New("the file is a component, or of an unknown WebAssembly version: build a core module, such as for wasip1")
	}
	var err error
	m, r := &module{names: map[uint32][]byte{}}, &reader{binary[len(header):], &err}
	r.limit("bytes", uint64(len(binary)), maxModuleBytes)
	var seen [256]bool
	for r.more() {
		id := r.byte()
		if seen[id] && id != sectionCustom {
			r.malformed("a section is repeated")
		}
		seen[id] = true
		r.within(func(r *reader) { m.parseSection(id, r) })
	}
	return m, err
}

func (m *module) parseSection(id byte, r *reader) {
	switch id {
	case sectionCustom:
		if string(r.sized()) == "name" {
			m.parseNames(r)
		}
		r.rest = nil
	case sectionType:
		r.each("types", maxItems, func() {
			if form := r.byte(); form != typeFunc {
				r.unsupported("the type form", uint32(form))
			}
			m.types = append(m.types, signature{r.valueTypes(), r.valueTypes()})
		})
	case sectionImport:
		r.each("imports", maxLinks, func() { m.parseImport(r) })
	case sectionFunction:
		r.each("functions", maxItems, func() { m.funcs = append(m.funcs, r.index("type", len(m.types))) })
	case sectionTable:
		m.parseTables(r)
	case sectionMemory:
		r.each("memories", 1, func() { m.memory = r.limits() })
	case sectionGlobal:
		r.each("globals", maxLinks, func() {
			t, mutable := r.valueType(), r.byte()
			m.globalSection.add(m.copyConstant(buffer{t, mutable}, r))
			m.globals = append(m.globals, global{t, mutable != 0})
			m.mutables += uint64(mutable & 1)
		})
	case sectionExport:
		r.each("exports", maxLinks, func() { m.parseExport(r) })
	case sectionStart:
		m.export(StartExport, kindFunc, m.renumber(r.u32()))
	case sectionElement:
		r.each("element segments", maxItems, func() { m.parseElement(r) })
	case sectionDataCount:
		m.dataCount = r.u32()
		r.limit("data segments", uint64(m.dataCount), maxItems)
	case sectionCode:
		r.each("functions", maxItems, func() { r.within(m.parseBody) })
	case sectionData:
		r.each("data segments", maxItems, func() { m.parseData(r) })
	default:
		r.unsupported("the section", uint32(id))
	}
}

func (m *module) export(name string, kind byte, index uint32) {
	m.exports.add(buffer{}.name(name).op(kind, index))
}

func (r *reader) valueTypes() (types []byte) {
	r.each("parameters or results in one type", maxArity, func() { types = append(types, r.valueType()) })
	return types
}

func (r *reader) limits() limits {
	flags := r.byte()
	if flags > 1 {
		r.unsupported("a memory or table with the flags", uint32(flags))
	}
	l := limits{r.u32(), 1<<32 - 1}
	if flags == 1 {
		l.max = r.u32()
	}
	return l
}

func (b buffer) limits(l limits) buffer { return b.raw(1).u32(l.min).u32(l.max) }

func (m *module) parseImport(r *reader) {
	start := r.rest
	from, name := r.sized(), r.sized()
	if string(from) == HostModule {
		r.fail("the module imports from %q, which is reserved: give the module as it was built", from)
	}
	switch r.byte() {
	case kindFunc:
		m.funcs = append(m.funcs, r.index("type", len(m.types)))
		m.imports.add(r.since(start))
	case kindMemory:
		m.memory = r.limits()
	default:
		r.fail("the module imports %q from %q, which is not a function or memory: link it statically", name, from)
	}
}

func (m *module) parseExport(r *reader) {
	name, kind, index := string(r.sized()), r.byte(), r.u32()
	if strings.HasPrefix(name, reserved) {
		r.fail("the module exports %q, which is reserved: rename it", name)
	}
	if kind == kindFunc {
		index = m.renumber(index)
	}
	m.export(name, kind, index)
}

func (m *module) parseTables(r *reader) {
	peek := *r
	share := maxTableEntries / max(1, peek.u32())
	r.each("tables", maxTables, func() {
		t, l := r.valueType(), r.limits()
		r.limit("entries in a table", uint64(l.min), uint64(share))
		m.tables.add(buffer{t}.limits(limits{l.min, min(l.max, share)}))
	})
}

func (m *module) copyConstant(out buffer, r *reader) buffer {
	in := m.constant(r)
	if in.op == opRefFunc {
		return out.op(opRefFunc, m.renumber(in.arg)).raw(opEnd)
	}
	return out.raw(in.raw...).raw(opEnd)
}

func (m *module) parseElement(r *reader) {
	const inactive, explicit, expressions = 1, 2, 4
	flags := r.u32()
	if flags > inactive|explicit|expressions {
		r.unsupported("an element segment with the flags", flags)
	}
	out := buffer{}.u32(flags)
	if flags&inactive == 0 {
		if flags&explicit != 0 {
			out = out.u32(r.u32())
		}
		out = m.copyConstant(out, r)
	}
	switch {
	case flags&(inactive|explicit) == 0:
	case flags&expressions != 0:
		out = out.raw(r.valueType())
	default:
		out = out.raw(r.byte())
	}
	var items vector
	r.each("elements", maxTableEntries, func() {
		if flags&expressions != 0 {
			items.add(m.copyConstant(nil, r))
		} else {
			items.add(buffer{}.u32(m.renumber(r.index("function", len(m.funcs)))))
		}
	})
	m.entries += uint64(items.n)
	r.limit("elements", m.entries, maxTableEntries)
	m.elements.add(out.u32(items.n).raw(items.items...))
}

func (m *module) parseData(r *reader) {
	const passive, explicit = 1, 2
	flags := r.u32()
	if flags > explicit {
		r.unsupported("a data segment with the flags", flags)
	}
	if flags == explicit {
		r.index("memory", 1)
	}
	s := segment{passive: flags == passive}
	if !s.passive {
		s.offset = m.constant(r).arg
	}
	s.bytes = r.sized()
	m.data = append(m.data, s)
}

func (m *module) parseBody(r *reader) {
	index := int(m.imports.n) + len(m.bodies)
	if index >= len(m.funcs) || *r.err != nil {
		r.malformed("there is more code than functions")
		return
	}
	var b body
	locals := uint64(len(m.types[m.funcs[index]].params))
	r.each("locals in one function", maxLocals, func() {
		n := r.u32()
		locals += uint64(n)
		b.localGroups.add(buffer{}.u32(n).raw(r.valueType()))
	})
	r.limit("locals in one function", locals, maxLocals)
	m.values += locals
	b.locals, b.code = uint32(locals), r.rest

	var in instruction
	calls := 0 // helpers included
	for nesting := 1; nesting > 0 && *r.err == nil; b.length++ {
		m.decode(r, &in)
		m.values += uint64(max(0, len(in.sig.results)-1))
		switch in.op {
		case opBlock, opLoop, opIf:
			nesting++
			b.branches++
			r.limit("nested blocks", uint64(nesting), maxNesting)
		case opEnd:
			nesting--
			b.branches++
		case opElse, opBrIf:
			b.branches++
		case opCall, opCallIndirect:
			b.calls = b.calls || in.op == opCallIndirect || in.arg >= m.imports.n
			calls++
		case opMemoryGrow, opMemoryInit, opMemoryCopy, opMemoryFill, opTableInit, opTableCopy, opTableGrow, opTableFill:
			calls++
		case opLocalGet, opLocalSet, opLocalTee:
			if in.arg >= b.locals {
				r.fail("the module is not valid: it has no local %d: %s", in.arg, rebuild)
			}
		}
	}
	r.limit("locals and multiple results", m.values, maxValues)
	work := (locals + m.mutables) * uint64(b.branches+calls)
	m.work += work
	r.limit("variables times branches and calls in one function", work, maxFunctionWork)
	r.limit("variables times branches and calls", m.work, maxModuleWork)
	m.bodies = append(m.bodies, b)
}

// parseNames keeps the names of functions, and checks the counts of the rest that wazero reads.
func (m *module) parseNames(r *reader) {
	const moduleName, functionNames, localNames = 0, 1, 2
	for r.more() {
		id := r.byte()
		r.within(func(r *reader) {
			switch id {
			case moduleName:
				r.sized()
			case functionNames:
				r.each("names", maxItems, func() {
					index := r.u32()
					m.names[index] = r.sized()
				})
			case localNames:
				r.each("names", maxItems, func() {
					r.u32()
					r.each("names", maxLocals, func() { r.u32(); r.sized() })
				})
			default:
				r.rest = nil
			}
		})
	}
}
