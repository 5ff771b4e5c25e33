package meter

import (
	"bytes"
	"slices"
)

// PassesLocal reports whether a function whose name starts with caller gives its local, and then one constant or
// other local, to a function named in callees. It sees nothing in a module that is malformed or has no names.
func PassesLocal(binary []byte, caller string, local uint32, callees ...string) bool {
	m, err := parse(binary)
	if err != nil {
		return false
	}
	for i, body := range m.bodies {
		if !bytes.HasPrefix(m.nameOf(m.imports.n+uint32(i)), []byte(caller)) {
			continue
		}
		var first, second, in instruction
		for r := (reader{body.code, &err}); r.more(); first, second = second, in {
			m.decode(&r, &in)
			if first.op == opLocalGet && first.arg == local && (second.op == opLocalGet || second.op == opI32Const) &&
				in.op == opCall && slices.Contains(callees, string(m.nameOf(in.arg))) {
				return true
			}
		}
	}
	return false
}
