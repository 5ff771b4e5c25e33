package tollgate

import "iter"

// Args yields the arguments at a pointer in which * stands for every item of a list. See [Value.Each].
func Args(pointer string) iter.Seq[Value] {
	return func(yield func(Value) bool) { Value{"/arguments", input, Object}.each(pointer, yield) }
}

// Each yields the values at a pointer from v, in which * stands for every item of a list: "/edits/*/path".
// It skips what is absent. A value of the wrong type on the way, null included, is yielded as a [Mismatch].
func (v Value) Each(pointer string) iter.Seq[Value] {
	return func(yield func(Value) bool) { v.known().each(pointer, yield) }
}

// Items yields the items of an array: nothing if v is absent, and one [Mismatch] if it has another type.
func (v Value) Items() iter.Seq[Value] { return v.Each("/*") }

// Members yields the members of an object: nothing if v is absent, and one [Mismatch] if it has another type.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		switch v.Kind() {
		case Absent:
		case Object:
			for node := first(v.node, v.pointer); node >= 0 && yield(nameOf(node), Value{node: node}); {
				node = next(node)
			}
		default:
			yield("", v.mismatched())
		}
	}
}

// Walk yields v and every value inside it, in the order of the text, each with its name. Items and v have the name "".
func (v Value) Walk() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) { v.known().walk("", yield) }
}

func (v Value) walk(name string, yield func(string, Value) bool) bool {
	if v.kind != Absent && !yield(name, v) {
		return false
	}
	if v.kind == Array || v.kind == Object {
		name = ""
		for node := first(v.node, v.pointer); node >= 0; node = next(node) {
			if v.kind == Object {
				name = nameOf(node)
			}
			if !(Value{node: node}).known().walk(name, yield) {
				return false
			}
		}
	}
	return true
}

func (v Value) each(pointer string, yield func(Value) bool) bool {
	switch {
	case v.kind == Absent:
		return true
	case pointer == "":
		return yield(v)
	}
	step, rest := firstStep(pointer)
	switch {
	case v.kind == Array && step == "/*":
		for node := first(v.node, v.pointer); node >= 0; node = next(node) {
			if item := (Value{node: node}); rest == "" && !yield(item) || rest != "" && !item.known().each(rest, yield) {
				return false
			}
		}
		return true
	case v.kind == Object && step != "/*", v.kind == Array && isIndex(step[1:]):
		return v.Get(step).known().each(rest, yield)
	}
	return yield(v.mismatched())
}

// known returns v with its kind, so that no loop's body has to ask the host again.
func (v Value) known() Value {
	v.kind = v.Kind()
	return v
}

func (v Value) mismatched() Value {
	v.kind = Mismatch
	return v
}

func firstStep(pointer string) (step, rest string) {
	end := 1
	for end < len(pointer) && pointer[end] != '/' {
		end++
	}
	return pointer[:end], pointer[end:]
}

func isIndex(step string) bool {
	return step == "0" || step != "" && step[0] != '0' && digitsEnd(step, 0) == len(step)
}

func nameOf(node int32) string {
	name, fits := claim(int(key(node, &arena[used], room())))
	if !fits {
		key(node, &name[0], uint32(len(name)))
	}
	return frozen(name)
}
