package meter

// An instruction costs 1, except nop and those that only give structure: block, loop, else and end.
//
// Paying in each basic block would be exact, but Go's are so many and so small that it would swell the code.
// So a path runs up a debt, known at rewrite time, and pays at a branch or call only if that exceeds slack.
// Where paths join, all owe as much as the dearest. Loop heads and the function's exit collect what is left.
// A run is thus never undercharged, save that a trap forgives each open frame's debt, and is overcharged
// by at most slack for each join. Nothing here depends on the engine, or on how fuel is handed out.
const (
	slack = 32 // at most 63, since a loop's price is patched in as one byte

	// Fuel is checked at loop heads, on entry to a function that calls others, and at any branch
	// or call that is this many instructions from the last check.
	checkInterval = 512

	localsPerFuel = 8
	bytesPerFuel  = 3 // as a power of two, for bulk operations and growth; a table entry costs 1
)

// Each call takes an estimate of its frame's bytes from the room that is left, and traps if there is none.
const (
	minFrameWeight = 2 << 10

	// wazero's compiler gives up somewhere past 50 MB of stack.
	compilerRoom = 32 << 20

	// Its interpreter gives up at 2,000 frames, which must also hold a leaf, helpers and a host function.
	interpreterFrames = 2000
	interpreterRoom   = (interpreterFrames - 10) * minFrameWeight
)

// frameWeight counts the function's length too, since the compiler gives each value that it spills a new slot.
func frameWeight(b *body, operands int) int64 {
	return max(minFrameWeight, 16*(int64(b.locals)+int64(operands))+3*int64(b.length))
}

// A debt counts the instructions on a path since its last payment, and since its last check.
type debt struct{ unpaid, unchecked int }

func (d debt) plus(n int) debt { return debt{d.unpaid + n, d.unchecked + n} }
func (d debt) join(e debt) debt {
	return debt{max(d.unpaid, e.unpaid), max(d.unchecked, e.unchecked)}
}

// settle comes before each transfer of control, and leaves at most slack unpaid.
func (f *function) settle() {
	if f.debt.unchecked > checkInterval {
		f.pay()
		f.out, f.debt = f.check(f.out), debt{}
	} else if f.debt.unpaid > slack {
		f.pay()
	}
}

func (f *function) pay() {
	if f.debt.unpaid > 0 {
		var amount [16]byte
		f.out = f.charge(f.out, buffer(amount[:0]).i64(int64(f.debt.unpaid)))
		f.debt.unpaid = 0
	}
}

// loopHead charges a price that is known only at the loop's end, and returns where in out it belongs.
func (f *function) loopHead() (prices []int) {
	price := func(b buffer) buffer {
		prices = append(prices, len(b)+1)
		return b.i64(0)
	}
	f.out, f.debt = f.check(f.chargeWith(f.out, price)), debt{}
	return prices
}

// charge takes from the fuel the i64 that the code in amount computes.
func (w *rewriter) charge(b, amount buffer) buffer {
	return w.chargeWith(b, func(b buffer) buffer { return b.raw(amount...) })
}

func (w *rewriter) chargeWith(b buffer, amount func(buffer) buffer) buffer {
	b = amount(b.op(opGlobalGet, w.fuel)).raw(opI64Sub).op(opGlobalSet, w.fuel)
	return w.profile.charge(b, amount)
}

func (w *rewriter) check(b buffer) buffer { return w.stopIfNegative(b.op(opGlobalGet, w.fuel)) }

func (w *rewriter) stopIfNegative(b buffer) buffer {
	return w.call(b.i64(0).raw(opI64LtS, opIf, typeNone), helperStop).raw(opEnd)
}

// enter takes room for a frame, and checks room and fuel with one branch.
func (w *rewriter) enter(b buffer, weight int64) buffer {
	b = b.op(opGlobalGet, w.room).i64(weight).raw(opI64Sub).op(opGlobalSet, w.room)
	return w.stopIfNegative(b.op(opGlobalGet, w.room).op(opGlobalGet, w.fuel).raw(opI64Or))
}

func (w *rewriter) leave(b buffer, weight int64) buffer {
	return b.op(opGlobalGet, w.room).i64(weight).raw(opI64Add).op(opGlobalSet, w.room)
}
