package meter

import (
	"math/rand/v2"
	"strconv"
)

// A generator writes valid modules that stress the rewrite: stores near one another and near the
// edges of cards and memory, through variables that change on some paths and not on others.
// Its functions are exported as "0", "1" and so on, take two i32s and return one, and always end.
type generator struct {
	*rand.Rand
	b      buffer
	labels []bool // whether a branch to each open block may be taken freely
}

const (
	generatedFunctions = 3
	generatedLocals    = 4 // i32s, parameters included
	generatedGlobals   = 2 // i32s, exported as "g0" and "g1"; the count of steps left follows
	generatedPages     = 3 // at most; it starts with 1
)

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) address() uint32 {
	if g.IntN(60) == 0 {
		return pick[uint32](g, pageSize, 2*pageSize, 0, 1<<31, 1<<32-pageSize) - g.Uint32N(20)
	}
	return (2+g.Uint32N(pageSize/cardSize-12))*cardSize + pick(g, 0, cardSize-1, cardSize-g.Uint32N(20), g.Uint32N(cardSize))
}

func (g *generator) distance() uint32 {
	return pick(g, 0, g.Uint32N(32), reach-g.Uint32N(20), reach+g.Uint32N(20), g.Uint32N(2*cardSize))
}

func (g *generator) write(code buffer) { g.b = append(g.b, code...) }

// pointer pushes an i32 that is usually an address.
func (g *generator) pointer(depth int) {
	var b buffer
	switch n := g.IntN(12); {
	case n < 5 || depth == 0:
		g.write(b.get(g.Uint32N(pick[uint32](g, 1, generatedLocals))))
	case n == 5:
		g.write(b.op(opGlobalGet, g.Uint32N(generatedGlobals)))
	case n == 6:
		g.write(b.i32(g.address()))
	case n == 7:
		g.pointer(depth - 1)
		g.write(b.i32(g.distance()).raw(pick[byte](g, opI32Add, opI32Sub)))
	case n == 8:
		g.pointer(depth - 1)
		g.write(b.raw(opI64ExtendU).i64(int64(g.distance())+pick[int64](g, 0, 1<<32)).raw(pick[byte](g, opI64Add, opI64Sub), opI32Wrap))
	case n == 9:
		g.pointer(depth - 1)
		g.write(b.op(opLocalTee, g.Uint32N(generatedLocals)))
	case n == 10: // a block that takes one pointer, and may give another
		g.pointer(depth - 1)
		g.condition()
		g.write(b.raw(opIf, 1, opDrop))
		g.pointer(0)
		g.write(b.raw(opEnd))
	default: // an operand waits while other code runs
		g.pointer(depth - 1)
		g.statement(depth - 1)
	}
}

// condition pushes two bits of the count of steps, or of a local.
func (g *generator) condition() {
	const opI32And = 0x71
	g.write(pick(g, buffer{}.op(opGlobalGet, generatedGlobals), buffer{}.get(g.Uint32N(generatedLocals))))
	g.write(buffer{}.i32(pick[uint32](g, 1, 3)).raw(opI32And))
}

// step takes one step and pushes whether any are left.
func (g *generator) step() {
	const opI32GtS = 0x4a
	g.write(buffer{}.op(opGlobalGet, generatedGlobals).i32(1).raw(opI32Sub).op(opGlobalSet, generatedGlobals))
	g.write(buffer{}.op(opGlobalGet, generatedGlobals).i32(0).raw(opI32GtS))
}

func (g *generator) store(depth int) {
	noise := func(n int) (b buffer) {
		for range n {
			b = append(b, byte(1+g.IntN(100)))
		}
		return b
	}
	offset, i64, v128 := g.distance(), buffer{}.i64(g.Int64()), buffer{opSIMDPrefix, opV128Const - simd}.raw(noise(16)...)
	if g.IntN(100) == 0 {
		offset = g.address()
	}
	g.pointer(depth)
	g.write(pick(g,
		buffer{}.i32(g.Uint32()).access(pick[byte](g, 0x36, 0x3a, 0x3b), offset),
		i64.access(pick[byte](g, 0x37, 0x3c, 0x3d, 0x3e), offset),
		buffer{opF32Const}.raw(noise(4)...).access(0x38, offset),
		buffer{opF64Const}.raw(noise(8)...).access(0x39, offset),
		buffer{}.raw(v128...).raw(opSIMDPrefix).access(0x0b, offset),
		buffer{}.raw(v128...).raw(opSIMDPrefix).access(pick[byte](g, 0x58, 0x59, 0x5a, 0x5b), offset).raw(1),
	))
}

func (g *generator) statements(depth int, free bool) {
	g.labels = append(g.labels, free)
	for range 1 + g.IntN(6) {
		g.statement(depth)
	}
	g.labels = g.labels[:len(g.labels)-1]
}

// exit picks a block to leave, or reports that the one it picked is a loop or has a result.
func (g *generator) exit() (uint32, bool) {
	label := g.IntN(len(g.labels))
	return uint32(label), g.labels[len(g.labels)-1-label]
}

func (g *generator) statement(depth int) {
	var b buffer
	switch n := g.IntN(24); {
	case n < 8 || depth == 0:
		g.store(depth)
	case n < 12:
		g.pointer(depth)
		g.write(pick(g, b.op(opLocalSet, g.Uint32N(pick[uint32](g, 1, generatedLocals))), b.op(opGlobalSet, g.Uint32N(generatedGlobals))))
	case n < 15:
		g.condition()
		g.write(b.raw(opIf, typeNone))
		if g.statements(depth-1, true); g.IntN(2) == 0 {
			g.write(b.raw(opElse))
			g.statements(depth-1, true)
		}
		g.write(b.raw(opEnd))
	case n == 15:
		g.write(b.raw(opBlock, typeNone))
		g.statements(depth-1, true)
		g.write(b.raw(opEnd))
	case n < 18:
		g.write(b.raw(opLoop, typeNone))
		g.statements(depth-1, false)
		g.step()
		g.write(b.raw(opBrIf, 0, opEnd))
	case n < 20:
		g.call()
	case n == 20:
		g.pointer(depth - 1)
		switch length := pick(g, g.distance(), 4*g.distance()); g.IntN(3) {
		case 0:
			g.write(b.i32(g.Uint32()).i32(length).raw(opMiscPrefix, opMemoryFill-misc, 0))
		case 1:
			g.write(b.i32(pick(g, g.address(), 0)).i32(length).raw(opMiscPrefix, opMemoryCopy-misc, 0, 0))
		default:
			g.write(b.i32(0).i32(g.distance()).raw(opMiscPrefix, opMemoryInit-misc, 0, 0))
		}
	case n == 21: // what is read must reach the result
		g.write(b.i32(0))
		g.pointer(depth - 1)
		g.write(b.access(opI32Load, g.distance()).raw(opMemorySize, 0, opI32Add).access(0x36, 0))
	case n == 22 && g.IntN(8) == 0:
		g.write(b.i32(4).i32(pick[uint32](g, 0, 1, 1, generatedPages, 1<<32-1)).raw(opMemoryGrow, 0).access(0x36, 0))
	default:
		g.branch()
	}
}

func (g *generator) call() {
	var b buffer
	g.step()
	g.write(b.raw(opIf, typeNone))
	g.pointer(0)
	g.pointer(0)
	callee := g.Uint32N(generatedFunctions)
	g.write(pick(g, b.op(opCall, callee), b.i32(callee).raw(opCallIndirect, 0, 0)).raw(opDrop, opEnd))
}

func (g *generator) branch() {
	var b buffer
	first, ok := g.exit()
	second, alsoOK := g.exit()
	g.condition()
	switch {
	case ok && alsoOK && g.IntN(2) == 0:
		g.write(b.raw(opBrTable, 1).u32(first).u32(second))
	case ok:
		g.write(b.op(opBrIf, first))
	default:
		g.write(b.raw(opIf, typeNone).get(1).raw(pick[byte](g, opReturn, opReturn, opReturn, opUnreachable), opEnd))
	}
}

func (g *generator) module() []byte {
	var types, funcs, tables, memories, globals, exports, elements, code, data vector
	types.add(signature{[]byte{typeI32, typeI32}, []byte{typeI32}}.encode())
	types.add(signature{[]byte{typeI32}, []byte{typeI32}}.encode())
	tables.add(buffer{typeFuncref, 0, generatedFunctions})
	memories.add(buffer{}.limits(limits{1, generatedPages}))
	exports.add(buffer{}.name("memory").op(kindMemory, 0))
	for i := range uint32(generatedGlobals + 1) {
		globals.add(buffer{typeI32, 1}.i32(g.address()).raw(opEnd))
		exports.add(buffer{}.name("g"+strconv.Itoa(int(i))).op(kindGlobal, i))
	}
	for i := range uint32(generatedFunctions) {
		funcs.add(buffer{0})
		exports.add(buffer{}.name(strconv.Itoa(int(i))).op(kindFunc, i))
		elements.add(buffer{0}.i32(i).raw(opEnd, 1).u32(i))
		g.b = buffer{1, generatedLocals - 2, typeI32}.i32(g.address()).op(opLocalSet, 2).i32(g.address()).op(opLocalSet, 3)
		g.statements(3, false)
		g.statements(3, false)
		code.add(buffer{}.sized(g.b.i32(0).access(opI32Load, 0).raw(opEnd)))
	}
	text := make([]byte, 2*cardSize)
	for i := range text {
		text[i] = byte(g.Uint32())
	}
	data.add(buffer{1}.sized(text))
	data.add(activeSegment(g.Uint32N(cardSize), text))
	return buffer(header).section(sectionType, types).section(sectionFunction, funcs).section(sectionTable, tables).
		section(sectionMemory, memories).section(sectionGlobal, globals).section(sectionExport, exports).
		section(sectionElement, elements).section(sectionDataCount, vector{n: data.n}).
		section(sectionCode, code).section(sectionData, data)
}
