package tollgate

import "strconv"

// A Kind is the type of a [Value].
type Kind int32

// The kinds.
const (
	Absent Kind = iota
	Null
	False
	True
	Number
	String
	Array
	Object

	// Mismatch is what a loop yields in place of a value that it cannot enter, such as a string where a list
	// belongs. Every read of it fails, so that the wrong type does not pass for an empty list.
	Mismatch Kind = -1
)

// The nodes that always exist.
const (
	input  = 0
	output = 1
)

// A Value names a place in the input or in a fact. Nothing is copied until it is read.
type Value struct {
	pointer string
	node    int32
	kind    Kind // Absent until a loop has found it out
}

// Input returns the value at a JSON Pointer in the whole input, such as "/tool" or "/principal/name".
func Input(pointer string) Value { return Value{node: input, pointer: pointer} }

// Arg returns the value at a JSON Pointer in the call's arguments. Arg("") is all of them.
func Arg(pointer string) Value { return Input("/arguments").Get(pointer) }

// Setting returns the value at a JSON Pointer in the rule's settings.
func Setting(pointer string) Value { return Input("/settings").Get(pointer) }

// Result returns the value at a JSON Pointer in the result that is being screened.
func Result(pointer string) Value { return Input("/result").Get(pointer) }

// Get returns the value at a JSON Pointer from v. A * has no special meaning here: see [Value.Each].
func (v Value) Get(pointer string) Value {
	switch {
	case pointer == "" || v.kind == Mismatch:
	case pointer[0] != '/':
		panic("tollgate: the pointer " + pointer + " must start with /")
	case v.pointer == "":
		v.pointer, v.kind = pointer, Absent
	default:
		v.pointer, v.kind = concat(v.pointer, pointer), Absent
	}
	return v
}

// Kind returns the type of v.
func (v Value) Kind() Kind {
	if v.kind != Absent {
		return v.kind
	}
	return Kind(get(v.node, v.pointer, &arena[0], 0) >> 32)
}

// Exists reports whether there is a value, of any type.
func (v Value) Exists() bool { return v.Kind() != Absent }

// Text returns a string. A lone surrogate arrives as WTF-8, which utf8.ValidString refuses.
func (v Value) Text() (text string, ok bool) {
	kind, text := v.read(String)
	return text, kind == String
}

// Is reports whether v is exactly this string.
func (v Value) Is(text string) bool {
	got, ok := v.Text()
	return ok && got == text
}

// Bool returns true or false.
func (v Value) Bool() (value, ok bool) {
	kind := v.Kind()
	return kind == True, kind == True || kind == False
}

// Decimal returns a number, exactly.
func (v Value) Decimal() (number Decimal, ok bool) {
	_, text := v.read(Number)
	return ParseDecimal(text)
}

// Int returns a whole number that fits, however it is written: 100, 100.0 or 1e2.
func (v Value) Int() (number int64, ok bool) {
	if d, ok := v.Decimal(); ok {
		return d.Int()
	}
	return 0, false
}

// Read returns a value of any type, with its text: a string's content, a number's digits,
// the JSON of an array or object, or else "".
func (v Value) Read() (kind Kind, text string) { return v.read(anyKind) }

// Len counts the bytes of a string, the items of an array or the members of an object, and reads none of them.
func (v Value) Len() (n int, ok bool) {
	switch kind, size := v.peek(); kind {
	case String:
		return size, true
	case Array, Object:
		for node := first(v.node, v.pointer); node >= 0; node = next(node) {
			n++
		}
		return n, true
	}
	return 0, false
}

// Keep copies an argument into the projection. It leaves a [Mismatch] out.
func (v Value) Keep() {
	if v.kind != Mismatch {
		keep(v.node, v.pointer)
	}
}

// Set gives v a stand-in in the projection or the screened result. Reads still see the original,
// and so does the server. v may be a member that does not exist yet. The text is as [Value.Read] returns it.
func (v Value) Set(kind Kind, text string) { put(v.node, v.pointer, kind, text) }

// SetText is [Value.Set] for a string.
func (v Value) SetText(text string) { v.Set(String, text) }

// SetInt is [Value.Set] for a whole number.
func (v Value) SetInt(n int) { v.Set(Number, strconv.Itoa(n)) }

// Remove leaves v out of the projection or the screened result.
func (v Value) Remove() { v.Set(Absent, "") }

func (v Value) peek() (kind Kind, size int) {
	if v.kind == Mismatch {
		return Mismatch, 0
	}
	answer := get(v.node, v.pointer, &arena[0], 0)
	return Kind(answer >> 32), int(uint32(answer))
}

const anyKind = Absent

// read gives the text only of the kind wanted, so that probing a large value of another costs no memory.
func (v Value) read(want Kind) (Kind, string) {
	if v.kind == Mismatch {
		return Mismatch, ""
	}
	answer := get(v.node, v.pointer, &arena[used], room())
	kind := Kind(answer >> 32)
	if kind != want && want != anyKind {
		return kind, ""
	}
	bytes, fits := claim(int(uint32(answer)))
	if !fits {
		get(v.node, v.pointer, &bytes[0], uint32(len(bytes)))
	}
	return kind, frozen(bytes)
}
