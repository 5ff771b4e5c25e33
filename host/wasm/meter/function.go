package meter

import (
	"fmt"
	"math"
	"slices"
)

// A function rewrites one body at a time, in one pass. It leaves out code that cannot be reached.
type function struct {
	*rewriter
	body   *body
	out    buffer
	frames []frame
	dead   int // 0 in reachable code; else 1 more than the blocks opened since
	debt   debt
	tracker
	scratch []byte // the types of added locals
}

// A frame is an open block. The outermost one stands for the function.
type frame struct {
	op     int
	sig    signature
	height int    // of the operand stack below it
	scope  uint32 // see tracker
	entry  debt   // where an if began
	joined debt   // the most on any branch to it
	prices []int  // of a loop: where in out its price goes
}

func (f *function) rewrite(index uint32, b *body) error {
	sig := f.types[f.funcs[index]]
	f.body, f.out, f.scratch, f.dead = b, f.out[:0], f.scratch[:0], 0
	f.debt = debt{}.plus(1 + int(b.locals)/localsPerFuel)
	f.profile.begin(f.nameOf(index))
	f.track(len(f.globals), int(b.locals))

	// Every return becomes a branch to the end of this block, so that there is one exit.
	f.frames = append(f.frames[:0], frame{op: opBlock, sig: signature{results: sig.results}, scope: f.tick()})
	f.out = f.out.raw(opBlock).signed(int64(f.addType(f.frames[0].sig)))
	var err error
	var in instruction
	for r := (reader{b.code, &err}); r.more() && len(f.frames) > 0; {
		if f.decode(&r, &in); f.reachable(in.op) && !f.instruction(&in) {
			return fmt.Errorf("the module is not valid: function %d misuses its operands or labels: %s", index, rebuild)
		}
	}
	f.pay()

	locals := b.localGroups
	for _, t := range f.scratch {
		locals.add(buffer{1, t})
	}
	code := buffer{}.u32(locals.n).raw(locals.items...)
	if b.calls { // a leaf can neither recurse nor add more than its own frame
		weight := frameWeight(b, f.peak)
		code, f.out = f.enter(code, weight), f.leave(f.out, weight)
	}
	f.addFunction(f.names[index], f.funcs[index], code.raw(f.out...).raw(opEnd))
	return err
}

func (f *function) reachable(op int) bool {
	switch {
	case f.dead == 0 || f.dead == 1 && (op == opEnd || op == opElse):
		return true
	case op == opBlock || op == opLoop || op == opIf:
		f.dead++
	case op == opEnd:
		f.dead--
	}
	return false
}

// instruction emits in, and reports whether its operands and labels were there. In a valid module they are:
// the test guards the tracker, and so the marks, against a wrong shape or a gap in validation.
func (f *function) instruction(in *instruction) bool {
	if in.op == opEnd || in.op == opElse {
		return f.closeBlock(in.op)
	}
	shape := &shapes[in.op]
	pops := shape.pops + len(in.sig.params)
	if len(f.stack)-pops < f.frames[len(f.frames)-1].height {
		return false
	}
	operands := f.stack[len(f.stack)-pops:]
	f.stack = f.stack[:len(f.stack)-pops]
	if in.op != opNop && in.op != opBlock && in.op != opLoop {
		f.debt = f.debt.plus(1)
		f.out = f.profile.count(f.out)
	}

	switch in.op {
	case opBlock, opLoop, opIf:
		f.openBlock(in)
		return true
	case opBr, opBrIf, opBrTable, opReturn:
		return f.branch(in)
	case opCall, opCallIndirect:
		f.settle()
		f.forgetGlobals()
	}
	if shape.stores != 0 {
		f.store(in, operands[0])
	} else {
		f.emit(in)
	}
	f.evaluate(in, operands, shape.pushes+len(in.sig.results))
	return true
}

// emit writes an instruction that is neither a store nor part of a block's structure.
func (f *function) emit(in *instruction) {
	switch in.op {
	case opCall, opRefFunc:
		f.out = f.out.op(byte(in.op), f.renumber(in.arg))
		return
	case opMemorySize:
		f.out = f.guestSize(f.out)
		return
	case opMemoryGrow:
		f.out = f.call(f.out, helperGrow)
		return
	case opMemoryCopy:
		f.out = f.call(f.out, helperCopy)
		return
	case opMemoryFill:
		f.out = f.call(f.out, helperFill)
		return
	case opMemoryInit:
		f.out = f.call(f.out, helperInit)
	case opTableInit, opTableCopy, opTableGrow, opTableFill:
		f.out = f.call(f.out, helperTable)
	case opTableSet, opElemDrop, opDataDrop:
		f.out = f.raise(f.out, taintedFlag)
	case opGlobalSet:
		if !f.globals[in.arg].restorable() {
			f.out = f.raise(f.out, taintedFlag)
		}
	case opUnreachable:
		f.dead = 1
	}
	if in.beforeOffset == nil {
		f.out = f.out.raw(in.raw...)
		return
	}
	// An offset that would overflow is out of bounds, and so is the largest one.
	offset := min(uint64(in.arg)+uint64(f.prefix), math.MaxUint32)
	f.out = f.out.raw(in.beforeOffset...).u32(uint32(offset)).raw(in.afterOffset...)
}

func (f *function) openBlock(in *instruction) {
	if in.op != opBlock {
		f.settle()
		f.profile.split()
	}
	f.out = f.out.raw(in.raw...)
	opened := frame{op: in.op, sig: in.sig, height: len(f.stack), scope: f.tick(), entry: f.debt}
	if in.op == opLoop {
		opened.joined, opened.prices = f.debt, f.loopHead()
		f.forgetVariables()
	}
	f.frames = append(f.frames, opened)
	f.pushUnknown(len(in.sig.params))
}

func (f *function) closeBlock(op int) bool {
	top := &f.frames[len(f.frames)-1]
	if f.dead != 0 {
		f.debt = debt{}
	} else if len(f.stack) != top.height+len(top.sig.results) {
		return false
	}
	f.settle()
	f.out = f.out.raw(byte(op))
	f.stack, f.dead = f.stack[:top.height], 0
	f.profile.split()

	switch {
	case op == opElse:
		top.op, top.scope, top.joined, f.debt = opElse, f.tick(), top.joined.join(f.debt), top.entry
		f.pushUnknown(len(top.sig.params))
		return true
	case top.op == opLoop:
		for _, at := range top.prices {
			f.out[at] = byte(top.joined.unpaid)
		}
	case top.op == opIf: // its empty else joins here too
		f.debt = f.debt.join(top.joined).join(top.entry)
	default:
		f.debt = f.debt.join(top.joined)
	}
	f.pushUnknown(len(top.sig.results))
	f.frames = f.frames[:len(f.frames)-1]
	return true
}

func (f *function) branch(in *instruction) bool {
	f.settle()
	labels := []uint32{in.arg}
	if in.op == opReturn {
		labels[0] = uint32(len(f.frames) - 1)
		f.out = f.out.op(opBr, labels[0])
	} else if f.out = f.out.raw(in.raw...); in.op == opBrTable {
		labels = in.labels
	}
	for _, label := range labels {
		if uint64(label) >= uint64(len(f.frames)) {
			return false
		}
		target := &f.frames[len(f.frames)-1-int(label)]
		target.joined = target.joined.join(f.debt)
	}
	if f.profile.split(); in.op != opBrIf {
		f.dead = 1
	}
	return true
}

// scratchLocal returns the added local of a type, from the position first on.
func (f *function) scratchLocal(first int, valueType byte) uint32 {
	if !slices.Contains(f.scratch[first:], valueType) {
		f.scratch = append(f.scratch, valueType)
	}
	return f.body.locals + uint32(first+slices.Index(f.scratch[first:], valueType))
}
