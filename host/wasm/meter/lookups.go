package meter

import (
	"bytes"
	"slices"
)

// maxKeys is how far Lookups follows a chain.
const maxKeys = 16

// Lookups reads the functions whose names start with prefix, and returns the rest of those names. It also returns each
// chain of constants that they follow from their local root, by calls such as getter(getter(root, 1), 2). The chain is
// empty for a key of root that is no constant. It sees nothing in a module that is malformed or has no names.
func Lookups(binary []byte, prefix string, root uint32, getters ...string) (names []string, chains [][]uint32) {
	m, err := parse(binary)
	if err != nil {
		return nil, nil
	}
	for i, body := range m.bodies {
		name, ok := bytes.CutPrefix(m.nameOf(m.imports.n+uint32(i)), []byte(prefix))
		if !ok {
			continue
		}
		names = append(names, string(name))
		locals := map[uint32][]uint32{root: {}} // the chain that led to each
		var top []uint32                        // and to the last result; nil if none did
		var first, second, in instruction
		for r := (reader{body.code, &err}); r.more(); first, second = second, in {
			m.decode(&r, &in)
			from, got := locals[first.arg], in.op == opCall && first.op == opLocalGet && slices.Contains(getters, string(m.nameOf(in.arg)))
			switch {
			case in.op == opLocalGet:
				top = locals[in.arg]
			case (in.op == opLocalSet || in.op == opLocalTee) && in.arg != root:
				locals[in.arg] = top
			case got && from != nil && second.op == opI32Const && len(from) < maxKeys:
				top = append(slices.Clip(from), second.arg)
				chains = append(chains, top)
			case got && first.arg == root:
				top, chains = nil, append(chains, nil)
			default:
				top = nil
			}
		}
	}
	return names, chains
}
