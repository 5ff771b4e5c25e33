package meter

import "math"

// A helper is a function that the rewrite adds. Keeping these out of line keeps the machine code small.
type helper uint32

const (
	helperStop  helper = iota // room or fuel is negative
	helperGrow                // in place of memory.grow
	helperCopy                // in place of memory.copy
	helperFill                // in place of memory.fill
	helperInit                // before memory.init
	helperTable               // before a bulk table operation
	helperProbe               // recurses n deep, for Attach
)

var helpers = [...]struct {
	name            string
	params, results int // all i32
	code            func(*rewriter, buffer) buffer
}{
	helperStop:  {"check", 0, 0, (*rewriter).stop},
	helperGrow:  {"memory.grow", 1, 1, (*rewriter).grow},
	helperCopy:  {"memory.copy", 3, 0, (*rewriter).copy},
	helperFill:  {"memory.fill", 3, 0, (*rewriter).fill},
	helperInit:  {"memory.init", 3, 3, (*rewriter).init},
	helperTable: {"table", 1, 1, (*rewriter).table},
	helperProbe: {"probe", 1, 0, (*rewriter).probe},
}

func (w *rewriter) addHelpers() {
	i32s := []byte{typeI32, typeI32, typeI32}
	for _, h := range helpers {
		name := []byte(reserved + h.name)
		w.profile.begin(name)
		w.addFunction(name, w.addType(signature{i32s[:h.params], i32s[:h.results]}), h.code(w, buffer{0}).raw(opEnd))
	}
	w.export(probeExport, kindFunc, w.helpers+uint32(helperProbe))
}

func (w *rewriter) call(b buffer, h helper) buffer { return b.op(opCall, w.helpers+uint32(h)) }

func (w *rewriter) raise(b buffer, flag uint32) buffer {
	return b.i32(0).i32(1).access(opI32Store8, w.prefix-flag)
}

func (w *rewriter) guestSize(b buffer) buffer {
	return b.raw(opMemorySize, 0).i32(w.prefix >> pageBits).raw(opI32Sub)
}

// prepay charges the i32 that the code in amount computes, and checks the fuel before the work is done.
func (w *rewriter) prepay(b, amount buffer) buffer {
	return w.check(w.charge(b, amount.raw(opI64ExtendU)))
}

func (w *rewriter) stop(b buffer) buffer {
	b = b.op(opGlobalGet, w.room).i64(0).raw(opI64LtS, opIf, typeNone, opUnreachable, opEnd)
	return b.op(opCall, w.imports.n)
}

func (w *rewriter) grow(b buffer) buffer {
	const pages = 0
	b = w.guestSize(b.get(pages).i32(w.guestPages)).raw(opI32Sub, opI32GtU, opIf, typeNone)
	b = w.raise(b, refusedFlag).i32(math.MaxUint32).raw(opReturn, opEnd)
	b = w.prepay(b, buffer{}.get(pages).i32(pageBits-bytesPerFuel).raw(opI32Shl))
	// The runtime may have a lower limit of its own, and then -1 must stay -1.
	b = w.guestSize(b).get(pages).raw(opMemoryGrow, 0).i32(math.MaxUint32).raw(opI32LtU, opBrIf, 0, opDrop)
	return w.raise(b, refusedFlag).i32(math.MaxUint32)
}

// The parameters of the bulk memory helpers.
const (
	bulkTarget = iota
	bulkSource
	bulkLength
)

// inBounds traps unless bulkLength bytes from the guest address in a local are in memory.
func (w *rewriter) inBounds(b buffer, local uint32) buffer {
	b = b.get(local).raw(opI64ExtendU).get(bulkLength).raw(opI64ExtendU, opI64Add)
	b = w.guestSize(b).i32(pageBits).raw(opI32Shl, opI64ExtendU, opI64GtU, opIf, typeNone)
	return b.i32(math.MaxUint32).access(opI32Load, 0).raw(opDrop, opEnd)
}

// bulkWrite checks, charges and marks a write, and pushes its real address.
func (w *rewriter) bulkWrite(b buffer) buffer {
	b = w.prepay(w.inBounds(b, bulkTarget), buffer{}.get(bulkLength).i32(bytesPerFuel).raw(opI32ShrU))
	b = b.get(bulkTarget).mark()
	b = b.get(bulkLength).i32(reach).raw(opI32GtU, opIf, typeNone)
	b = b.get(bulkTarget).card().i32(1)
	b = b.get(bulkTarget).get(bulkLength).raw(opI32Add).card().get(bulkTarget).card().raw(opI32Sub).i32(1).raw(opI32Add)
	b = b.raw(opMiscPrefix, opMemoryFill-misc, 0, opEnd)
	return b.get(bulkTarget).i32(w.prefix).raw(opI32Add)
}

func (w *rewriter) copy(b buffer) buffer {
	b = w.bulkWrite(w.inBounds(b, bulkSource)).get(bulkSource).i32(w.prefix).raw(opI32Add)
	return b.get(bulkLength).raw(opMiscPrefix, opMemoryCopy-misc, 0, 0)
}

func (w *rewriter) fill(b buffer) buffer {
	return w.init(b).raw(opMiscPrefix, opMemoryFill-misc, 0)
}

func (w *rewriter) init(b buffer) buffer { return w.bulkWrite(b).get(bulkSource).get(bulkLength) }

// table charges nothing for a count that no table can hold, since the operation will fail at once.
func (w *rewriter) table(b buffer) buffer {
	const count = 0
	b = w.prepay(b, buffer{}.i32(0).get(count).get(count).i32(maxTableEntries).raw(opI32GtU, opSelect))
	return w.raise(b, taintedFlag).get(count)
}

func (w *rewriter) probe(b buffer) buffer {
	const n = 0
	return w.call(b.get(n).raw(opIf, typeNone).get(n).i32(1).raw(opI32Sub), helperProbe).raw(opEnd)
}
