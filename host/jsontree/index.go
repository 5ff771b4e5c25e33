package jsontree

import (
	"bytes"
	"slices"
)

// kinds gives the kind of value that starts with a byte. White space, "," and ":" start none.
var kinds = [256]Kind{
	'n': Null, 'f': False, 't': True, '"': String, '[': Array, '{': Object,
	'-': Number, '0': Number, '1': Number, '2': Number, '3': Number, '4': Number, '5': Number, '6': Number, '7': Number, '8': Number, '9': Number,
}

// index appends the nodes of text, which must be valid JSON, down to the given level. It reports false past MaxDepth.
func index(nodes []node, text []byte, levels int) ([]node, bool) {
	depth := 0
	var few [8]uint32
	open := few[:0]           // the arrays and objects that have started and not ended, as far as they are listed
	last, member := -1, false // the node that ended last, and whether a ":" has come since
	for i := 0; i < len(text); i++ {
		start, kind, escaped := i, kinds[text[i]], false
		switch kind {
		case Absent:
			switch c := text[i]; {
			case c == ']' || c == '}':
				if depth--; depth <= levels {
					last, open = int(open[depth]), open[:depth]
					nodes[last].end, nodes[last].after = uint32(i+1), uint32(len(nodes))
				}
			case c == ',' && depth <= levels:
				nodes[last].hasNext = true
			case c == ':' && depth <= levels:
				member = true
			}
			continue
		case String:
			i, escaped = stringEnd(text, i)
		case Null, False, True, Number:
			for i+1 < len(text) && text[i+1] > ' ' && text[i+1] != ',' && text[i+1] != ']' && text[i+1] != '}' {
				i++
			}
		}
		if depth <= levels {
			if last = len(nodes); last == cap(nodes) {
				nodes = slices.Grow(nodes, last) // append alone grows a large list by too little
			}
			nodes = append(nodes, node{start: uint32(start), end: uint32(i + 1), after: uint32(last + 1), kind: kind, escaped: escaped, member: member})
			if member = false; kind >= Array {
				open = append(open, uint32(last))
			}
		}
		if kind >= Array {
			if depth++; depth > MaxDepth && levels > MaxDepth {
				return nil, false
			}
		}
	}
	return nodes, true
}

// stringEnd returns the place of the quote that closes the string which opens at start, and whether it has an escape.
func stringEnd(text []byte, start int) (end int, escaped bool) {
	const short = 12 // most keys are, and a search costs more to set up than to read them
	for end = start + 1; end <= start+short && text[end] != '\\'; end++ {
		if text[end] == '"' {
			return end, false
		}
	}
	for end--; ; {
		end += 1 + bytes.IndexByte(text[end+1:], '"')
		backslashes := 0
		for text[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end, bytes.IndexByte(text[start:end], '\\') >= 0
		}
	}
}
