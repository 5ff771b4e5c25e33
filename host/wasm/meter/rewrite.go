package meter

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// A rewriter builds the output. Whatever it adds comes after the original's items, the refuel import aside.
type rewriter struct {
	*module
	guestPages uint32 // the most that the guest may have
	prefix     uint32
	profile    *profiler // nil unless asked for

	fuel, room uint32            // globals
	helpers    uint32            // the index of the first helper function
	typeIndex  map[string]uint32 // of added types

	typeSection, funcSection, codeSection, nameSection vector
}

func rewrite(m *module, o Options) ([]byte, error) {
	w := &rewriter{
		module:     m,
		guestPages: min(m.memory.max, uint32(o.MaxMemory>>pageBits)),
		helpers:    uint32(len(m.funcs)) + 1,
		typeIndex:  map[string]uint32{},
	}
	if m.memory.min > w.guestPages {
		return nil, fmt.Errorf("the module starts with %d bytes of memory, and its limit is %d: raise the limit, or build it to need less",
			uint64(m.memory.min)<<pageBits, o.MaxMemory)
	}
	used := cardsFor(w.guestPages << pageBits)
	if o.Profile {
		w.profile = &profiler{start: used}
		used += m.profileBound()
	}
	w.prefix = (used + flagBytes + pageSize - 1) &^ (pageSize - 1)

	for _, t := range m.types {
		w.typeSection.add(t.encode())
	}
	w.addGlobals()
	f := function{rewriter: w}
	for i := range m.bodies {
		if err := f.rewrite(m.imports.n+uint32(i), &m.bodies[i]); err != nil {
			return nil, err
		}
	}
	w.addHelpers()
	data, err := w.dataSection()
	if err != nil {
		return nil, err
	}
	return w.encode(data), nil
}

// cardsFor is the length of the card table of a memory. An empty write at its very end marks one more card.
func cardsFor(size uint32) uint32 { return size>>cardBits + 1 }

func (s signature) encode() buffer { return buffer{typeFunc}.sized(s.params).sized(s.results) }

func (w *rewriter) addType(s signature) uint32 {
	encoded := s.encode()
	if _, ok := w.typeIndex[string(encoded)]; !ok {
		w.typeIndex[string(encoded)] = w.typeSection.add(encoded)
	}
	return w.typeIndex[string(encoded)]
}

func (w *rewriter) addFunction(name []byte, typeIndex uint32, code buffer) {
	index := w.imports.n + 1 + w.funcSection.add(buffer{}.u32(typeIndex))
	w.codeSection.add(buffer{}.u32(uint32(len(code))))
	w.codeSection.items = w.codeSection.items.raw(code...)
	if name != nil {
		w.nameSection.add(buffer{}.u32(index).sized(name))
	}
}

func (w *rewriter) addGlobal(name string, mutable byte, value int64) uint32 {
	index := w.globalSection.add(buffer{typeI64, mutable}.i64(value).raw(opEnd))
	w.export(name, kindGlobal, index)
	return index
}

func (w *rewriter) addGlobals() {
	exported := 0
	for i, g := range w.globals {
		if g.mutable && g.restorable() {
			w.export(globalExport+strconv.Itoa(exported), kindGlobal, uint32(i))
			exported++
		}
	}
	w.fuel = w.addGlobal(fuelExport, 1, 0)
	w.room = w.addGlobal(roomExport, 1, interpreterRoom)
	w.addGlobal(prefixExport, 0, int64(w.prefix))
}

// dataSection moves the active segments above the prefix.
func (w *rewriter) dataSection() (section vector, err error) {
	for i, s := range w.data {
		if !s.passive && s.end() > uint64(w.memory.min)<<pageBits {
			return section, fmt.Errorf("data segment %d is out of bounds of the module's memory: %s", i, rebuild)
		}
	}
	segments := w.data
	if w.dataCount == 0 {
		segments = joinSegments(segments)
	}
	for _, s := range segments {
		if s.passive {
			section.add(buffer{1}.sized(s.bytes))
		} else {
			section.add(activeSegment(w.prefix+s.offset, s.bytes))
		}
	}
	if p := w.profile; p != nil {
		section.add(activeSegment(p.start, p.records))
		w.addGlobal(profileExport, 0, int64(p.start)<<32|int64(p.end()))
	}
	return section, nil
}

func (s segment) end() uint64 { return uint64(s.offset) + uint64(len(s.bytes)) }

// joinSegments joins close neighbours among segments that no code names.
// Go emits tens of thousands, which slow each load and each new instance.
func joinSegments(segments []segment) (joined []segment) {
	const maxGap = 64
	active := slices.DeleteFunc(slices.Clone(segments), func(s segment) bool { return s.passive })
	slices.SortFunc(active, func(a, b segment) int { return cmp.Compare(a.offset, b.offset) })
	for _, s := range active {
		last := len(joined) - 1
		switch {
		case last < 0 || uint64(s.offset) > joined[last].end()+maxGap:
			joined = append(joined, segment{offset: s.offset, bytes: slices.Clone(s.bytes)})
		case uint64(s.offset) < joined[last].end():
			return segments // they overlap, so their order matters
		default:
			gap := make([]byte, uint64(s.offset)-joined[last].end())
			joined[last].bytes = append(append(joined[last].bytes, gap...), s.bytes...)
		}
	}
	return joined
}

func activeSegment(address uint32, bytes []byte) buffer {
	return buffer{0}.i32(address).raw(opEnd).sized(bytes)
}

func (w *rewriter) encode(data vector) []byte {
	imports := w.imports
	imports.add(buffer{}.name(HostModule).name(RefuelImport).op(kindFunc, w.addType(signature{})))
	var memory vector
	prefixPages := w.prefix >> pageBits
	memory.add(buffer{}.limits(limits{prefixPages + w.memory.min, prefixPages + w.guestPages}))

	return buffer(header).
		section(sectionType, w.typeSection).
		section(sectionImport, imports).
		section(sectionFunction, w.funcSection).
		section(sectionTable, w.tables).
		section(sectionMemory, memory).
		section(sectionGlobal, w.globalSection).
		section(sectionExport, w.exports).
		section(sectionElement, w.elements).
		section(sectionDataCount, vector{n: data.n}).
		section(sectionCode, w.codeSection).
		section(sectionData, data).
		raw(sectionCustom).sized(buffer{}.name("name").section(1, w.nameSection))
}
