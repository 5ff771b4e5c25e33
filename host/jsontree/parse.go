// Package jsontree parses JSON once into a tree whose values point into the original bytes.
// Nothing is converted: a number keeps its text and a value its spelling, so what is read is what is sent on.
package jsontree

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// The limits on one JSON text.
const (
	MaxBytes = 64 << 20
	MaxDepth = 512

	maxUnlistedDepth = 10_000 // for the levels that an outline leaves out, which nothing walks
)

// Errors for text that is past a limit or not Unicode.
var (
	ErrTooLarge = fmt.Errorf("it is over the limit of %d MiB", MaxBytes>>20)
	ErrTooDeep  = fmt.Errorf("it is nested over the limit of %d levels", MaxDepth)
	ErrNotUTF8  = errors.New("it is not UTF-8")
)

// A document lists a text's values and member names in the order in which they start.
type document struct {
	text  []byte
	nodes []node
}

type node struct {
	start, end uint32 // in text
	after      uint32 // index of the first node past this one's descendants; until it ends, of its parent
	kind       Kind
	escaped    bool // a string with a backslash in it
	member     bool // the node before it is its name
	hasNext    bool
}

// Parse reads text that every reader will understand alike: it refuses duplicate keys and invalid UTF-8.
// A lone surrogate escape is accepted. The tree keeps text, which must not change afterwards.
func Parse(text []byte) (Value, error) {
	if len(text) <= MaxBytes && !utf8.Valid(text) {
		return Value{}, ErrNotUTF8
	}
	return parse(text, MaxDepth+1, true)
}

// Outline checks the syntax of text that is only passed on, and indexes its outer levels.
// An array or object below them has its Raw text but no children.
func Outline(text []byte, levels int) (Value, error) { return parse(text, levels, false) }

// MustParse is Parse for text that the program wrote itself.
func MustParse(text string) Value {
	v, err := Parse([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

func parse(text []byte, levels int, uniqueNames bool) (Value, error) {
	if len(text) > MaxBytes {
		return Value{}, ErrTooLarge
	}
	if _, i := token(text, 0); i == len(text) {
		return Value{}, errors.New("it is empty")
	}
	d := &document{text, make([]node, 0, min(len(text)/16+2, 32))}
	end, err := d.read(levels, uniqueNames)
	if err != nil {
		return Value{}, err
	}
	if end < len(text) {
		return Value{}, errors.New("more text follows the JSON value")
	}
	return Value{doc: d}, nil
}

// read checks one value against RFC 8259 as it lists the nodes, and returns the place of what follows.
func (d *document) read(levels int, uniqueNames bool) (i int, err error) {
	text := d.text
	depth, parent := 0, 0 // the open arrays and objects: how many, and the innermost
	var closer byte       // the bracket that ends parent
	for {
		if len(d.nodes)+2 > cap(d.nodes) {
			d.grow(i)
		}
		if closer == '}' {
			if i, err = d.readName(i); err != nil {
				return 0, err
			}
		}
		c, start := token(text, i)
		last, n := len(d.nodes), d.add(start)
		n.kind, n.member = kinds[c], closer == '}'
		ok := true
		switch n.kind {
		case String:
			i, n.escaped, ok = scanString(text, start)
		case Number:
			i, ok = scanNumber(text, start)
		case Null, False, True:
			i, ok = scanWord(text, start, words[n.kind])
		case Array, Object:
			if depth++; depth > MaxDepth && (depth <= levels || depth > maxUnlistedDepth) {
				return 0, ErrTooDeep
			}
			n.after, parent, closer = uint32(parent), last, closers[n.kind]
			if c, i = token(text, start+1); c != closer {
				continue
			}
		default:
			return 0, unexpected(text, start, "where a value belongs")
		}
		if !ok {
			return 0, unexpected(text, i, "in "+words[n.kind])
		}
		n.end = uint32(i)

		for c, i = token(text, i); c == closer && depth > 0; c, i = token(text, i+1) {
			if depth > levels {
				d.nodes = d.nodes[:parent+1]
			}
			last, n = parent, &d.nodes[parent]
			parent, n.after, n.end = int(n.after), uint32(len(d.nodes)), uint32(i+1)
			depth, closer = depth-1, closers[d.nodes[parent].kind]
			if object := (Value{d, uint32(last)}); uniqueNames && c == '}' && object.First().Next().Exists() {
				if err := checkNames(object); err != nil {
					return 0, err
				}
			}
		}
		switch {
		case depth == 0:
			return i, nil
		case c != ',':
			return 0, unexpected(text, i, fmt.Sprintf("where ',' or %q belongs", closer))
		case depth > levels:
			d.nodes = d.nodes[:parent+1]
		default:
			n.hasNext = true
		}
		i++
	}
}

// readName lists a member's name, and returns the place after its colon.
func (d *document) readName(i int) (int, error) {
	c, start := token(d.text, i)
	if c != '"' {
		return 0, unexpected(d.text, start, "where a key in double quotes belongs")
	}
	end, escaped, ok := scanString(d.text, start)
	if !ok {
		return 0, unexpected(d.text, end, "in a key")
	}
	n := d.add(start)
	n.end, n.kind, n.escaped = uint32(end), String, escaped
	if c, i = token(d.text, end); c != ':' {
		return 0, unexpected(d.text, i, "where ':' belongs")
	}
	return i + 1, nil
}

// add lists a node with no descendants, for which there is room. The pointer is good until the list grows.
func (d *document) add(start int) *node {
	d.nodes = d.nodes[:len(d.nodes)+1]
	n := &d.nodes[len(d.nodes)-1]
	*n = node{start: uint32(start), after: uint32(len(d.nodes))}
	return n
}

// grow expects the rest of the text to be like the bytes read so far, so that a long list is seldom copied.
func (d *document) grow(read int) {
	have := int64(len(d.nodes))
	expected := have * int64(len(d.text)) / int64(read)
	d.nodes = append(make([]node, 0, min(expected+have/4+4, 16*have)), d.nodes...)
}

func unexpected(text []byte, i int, where string) error {
	if i == len(text) {
		return fmt.Errorf("%w at byte %d", io.ErrUnexpectedEOF, i)
	}
	r, _ := utf8.DecodeRune(text[i:])
	return fmt.Errorf("invalid character %+q %s, at byte %d", r, where, i)
}
