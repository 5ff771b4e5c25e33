package wasm

import (
	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// find returns what a JSON Pointer leads to, which may be absent.
func (r *run) find(from node, pointer []byte) node {
	n, rest := r.follow(from, pointer)
	if len(rest) > 0 {
		return node{part: max(n.part, nowhere.part)}
	}
	return n
}

// follow goes down a pointer as far as there are values, and returns the last one with the rest of the pointer.
func (r *run) follow(n node, pointer []byte) (last node, rest []byte) {
	r.charge(abi.FuelText * len(pointer))
	escapes := checkPointer(pointer)
	for len(pointer) > 0 {
		name, rest := cutName(pointer)
		if escapes {
			name = r.unescapeName(name)
		}
		child := r.child(n, name)
		if !child.Exists() {
			break
		}
		n, pointer = child, rest
	}
	return n, pointer
}

// checkPointer reads all of a pointer, so that a bad one is a fault whatever the input. It reports whether there are escapes.
func checkPointer(pointer []byte) (escapes bool) {
	if len(pointer) > 0 && pointer[0] != '/' {
		misuse("%.100q is not a JSON Pointer: start it with /", pointer)
	}
	for i, c := range pointer {
		if c != '~' {
			continue
		}
		if escapes = true; i+1 == len(pointer) || pointer[i+1] != '0' && pointer[i+1] != '1' {
			misuse("%.100q is not a JSON Pointer: write ~ as ~0, and a / in a name as ~1", pointer)
		}
	}
	return escapes
}

// cutName splits off the first name of a pointer that is not empty.
func cutName(pointer []byte) (name, rest []byte) {
	end := 1
	for end < len(pointer) && pointer[end] != '/' {
		end++
	}
	return pointer[1:end], pointer[end:]
}

// unescapeName returns bytes that are good until the next call.
func (r *run) unescapeName(name []byte) []byte {
	r.name = r.name[:0]
	for i := 0; i < len(name); i++ {
		c := name[i]
		if c == '~' {
			i++
			c = "~/"[name[i]-'0']
		}
		r.name = append(r.name, c)
	}
	return r.name
}

func (r *run) child(n node, name []byte) node {
	switch {
	case n.part == wholeInput:
		p := partNamed(name)
		if p == partPreview && r.role == Decide && r.root(p) == call.PreviewToCome {
			panic(&Fault{call.CodeAwaitsPreview, "the policy votes once the preview has run"})
		}
		return node{r.root(p), p}
	case n.Kind() == jsontree.Object:
		return node{r.member(n, name), n.part}
	case n.Kind() == jsontree.Array:
		return node{r.item(n.Value, name), n.part}
	}
	return nowhere
}

// member is jsontree's Lookup, paid for a step at a time. Only keys from an agent or a server can be ambiguous.
func (r *run) member(object node, name []byte) (found jsontree.Value) {
	untrusted := object.part == partArguments || object.part == partResult || object.part == partPreview
	for v := object.First(); v.Exists(); v = v.Next() {
		r.charge(abi.FuelStep + abi.FuelText*len(name))
		switch same, err := v.Named(name); {
		case same && !untrusted:
			return v
		case same:
			found = v
		case err != nil && untrusted:
			panic(&Fault{call.CodeAmbiguousKey, err.Error()})
		}
	}
	return found
}

func (r *run) item(array jsontree.Value, name []byte) jsontree.Value {
	index, ok := wholeNumber(name)
	if !ok {
		return jsontree.Value{}
	}
	r.charge(abi.FuelStep * min(index, array.Span()))
	v := array.First()
	for ; index > 0 && v.Exists(); index-- {
		v = v.Next()
	}
	return v
}

// wholeNumber reads up to nine plain digits with no leading zero.
func wholeNumber(text []byte) (n int, ok bool) {
	if len(text) == 0 || len(text) > 9 || text[0] == '0' && len(text) > 1 {
		return 0, false
	}
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, true
}
