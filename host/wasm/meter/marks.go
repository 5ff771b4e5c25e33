package meter

// Every byte that a run writes is in a marked card, or within reach bytes of one; Restore copies both.
//
// That margin lets a store go unmarked when an earlier store, which must have run first, marked an address
// that is provably close. Most stores are to one stack frame or one struct, so most need no mark.
const (
	reach    = 128
	maxStore = 16 // bytes
)

// A value is what is known of an integer: its low 32 bits are those of base, plus offset.
// A base names the latest result of some instruction, and base 0 is the number 0.
//
// Offsets wrap, but two addresses that are both in bounds are below 2^31,
// so if they are close modulo 2^32 then they are close.
type value struct{ base, offset uint32 }

// A fact is a value that was assigned or marked at some point in the code. It holds further on
// while its block is open, since no path gets there without passing that point.
type fact struct {
	value
	time  uint32
	depth int // of the block in frames
}

// A tracker follows values through the operand stack, locals and globals.
type tracker struct {
	clock     uint32 // names bases, and orders facts and scopes; a frame's scope is the time it opened
	stack     []value
	peak      int    // the most operands at once
	variables []fact // globals, then locals
	marks     [8]fact
	marked    int // the count of marks made, of which the last few are kept

	loopTime, callTime uint32 // earlier facts about variables, and about globals, are void
}

// track starts a function. Facts from earlier ones lapse because their blocks have closed.
func (t *tracker) track(globals, locals int) {
	t.stack, t.peak = t.stack[:0], 0
	t.variables = append(t.variables, make([]fact, max(0, globals+locals-len(t.variables)))...)
}

func (t *tracker) tick() uint32 { t.clock++; return t.clock }

func (t *tracker) forgetVariables() { t.loopTime = t.tick() }
func (t *tracker) forgetGlobals()   { t.callTime = t.tick() }

func (t *tracker) push(v value) {
	t.stack = append(t.stack, v)
	t.peak = max(t.peak, len(t.stack))
}

func (t *tracker) pushUnknown(n int) {
	for range n {
		t.push(value{base: t.tick()})
	}
}

func (f *function) note(v value) fact { return fact{v, f.tick(), len(f.frames) - 1} }

func (f *function) holds(known fact) bool {
	return known.depth < len(f.frames) && f.frames[known.depth].scope < known.time
}

func (f *function) variable(i int, since uint32) value {
	if known := f.variables[i]; !f.holds(known) || known.time < since {
		f.variables[i] = f.note(value{base: f.tick()})
	}
	return f.variables[i].value
}

// evaluate pushes what is known of an instruction's results.
func (f *function) evaluate(in *instruction, operands []value, results int) {
	local := len(f.globals) + int(in.arg)
	switch op := in.op; {
	case op == opLocalGet:
		f.push(f.variable(local, f.loopTime))
	case op == opGlobalGet:
		f.push(f.variable(int(in.arg), max(f.loopTime, f.callTime)))
	case op == opLocalSet:
		f.variables[local] = f.note(operands[0])
	case op == opGlobalSet:
		f.variables[in.arg] = f.note(operands[0])
	case op == opLocalTee:
		f.variables[local] = f.note(operands[0])
		f.push(operands[0])
	case op == opI32Const || op == opI64Const:
		f.push(value{offset: in.arg})
	case op == opI32Wrap || op == opI64ExtendU:
		f.push(operands[0])
	case (op == opI32Add || op == opI64Add) && operands[1].base == 0:
		f.push(value{operands[0].base, operands[0].offset + operands[1].offset})
	case (op == opI32Sub || op == opI64Sub) && operands[1].base == 0:
		f.push(value{operands[0].base, operands[0].offset - operands[1].offset})
	default:
		f.pushUnknown(results)
	}
}

// store emits a store, and then its mark: once the store has succeeded, the card is sure to be in the table.
func (f *function) store(in *instruction, address value) {
	for _, mark := range f.marks {
		distance := int32(address.offset + in.arg - mark.offset)
		if mark.base == address.base && -reach <= distance && distance <= reach-maxStore && f.holds(mark) {
			f.emit(in)
			return
		}
	}
	where, what := f.scratchLocal(0, typeI32), f.scratchLocal(1, shapes[in.op].stores)
	f.out = f.out.op(opLocalSet, what).op(opLocalTee, where).get(what)
	f.emit(in)
	if f.out = f.out.get(where); in.arg > reach-maxStore {
		f.out = f.out.i32(in.arg).raw(opI32Add)
		address.offset += in.arg
	}
	f.out = f.out.mark()
	f.marks[f.marked%len(f.marks)] = f.note(address)
	f.marked++
}

// card turns the guest address on the stack into the address of its card's byte.
func (b buffer) card() buffer { return b.i32(cardBits).raw(opI32ShrU) }
func (b buffer) mark() buffer { return b.card().i32(1).access(opI32Store8, 0) }
