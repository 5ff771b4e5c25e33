// Package jsontree parses JSON once into a tree whose values point into the original bytes.
// Nothing is converted: a number keeps its text and a value its spelling, so what is read is what is sent on.
package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// The limits on one JSON text.
const (
	MaxBytes = 64 << 20
	MaxDepth = 512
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
	few   [24]node // backs nodes for a typical call, which then costs one allocation
}

type node struct {
	start, end uint32 // in text
	after      uint32 // index of the first node past this one's descendants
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
	return parse(text, MaxDepth+1, strict)
}

// Outline checks the syntax of text that is only passed on, and indexes its outer levels.
// An array or object below them has its Raw text but no children.
func Outline(text []byte, levels int) (Value, error) { return parse(text, levels, lenient) }

// MustParse is Parse for text that the program wrote itself.
func MustParse(text string) Value {
	v, err := Parse([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

// The decoder takes a lone surrogate escape for invalid UTF-8, so Parse checks the encoding itself.
var (
	strict  = []jsontext.Options{jsontext.AllowInvalidUTF8(true)}
	lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	parsers = sync.Pool{New: func() any { return new(parser) }}
)

type parser struct {
	jsontext.Decoder
	source bytes.Buffer // the one kind of reader that the decoder does not copy from
	doc    *document
}

func parse(text []byte, levels int, options []jsontext.Options) (Value, error) {
	if len(text) > MaxBytes {
		return Value{}, ErrTooLarge
	}
	doc := &document{text: text}
	doc.nodes = doc.few[:0]
	p := parsers.Get().(*parser)
	p.doc, p.source = doc, *bytes.NewBuffer(text)
	p.Reset(&p.source, options...)
	err := p.value(levels)
	if err == nil && len(bytes.TrimLeft(text[doc.nodes[0].end:], " \t\r\n")) > 0 {
		err = errors.New("more text follows the JSON value")
	}
	p.doc, p.source = nil, bytes.Buffer{}
	p.Reset(&p.source) // so that the pool does not keep text alive
	parsers.Put(p)
	if err != nil {
		return Value{}, explain(err)
	}
	return Value{doc: doc}, nil
}

func (p *parser) value(levels int) error {
	kind := p.PeekKind()
	if levels == 0 || kind != '{' && kind != '[' {
		return p.leaf()
	}
	if p.StackDepth() == MaxDepth {
		return ErrTooDeep
	}
	if _, err := p.ReadToken(); err != nil {
		return err
	}
	self := p.add(node{start: uint32(p.InputOffset()) - 1, kind: kinds[kind]})
	closer := kind + 2 // in ASCII, for both brackets
	for child := 0; p.PeekKind() != closer; {
		if child != 0 {
			p.doc.nodes[child].hasNext = true
		}
		if kind == '{' {
			if err := p.leaf(); err != nil {
				return err
			}
		}
		child = len(p.doc.nodes)
		if err := p.value(levels - 1); err != nil {
			return err
		}
		p.doc.nodes[child].member = kind == '{'
	}
	_, err := p.ReadToken()
	p.doc.nodes[self].end, p.doc.nodes[self].after = uint32(p.InputOffset()), uint32(len(p.doc.nodes))
	return err
}

func (p *parser) leaf() error {
	raw, err := p.ReadValue()
	if err != nil {
		return err
	}
	end, kind := uint32(p.InputOffset()), kinds[raw.Kind()]
	p.add(node{
		start: end - uint32(len(raw)), end: end, after: uint32(len(p.doc.nodes)) + 1,
		kind: kind, escaped: kind == String && bytes.IndexByte(raw, '\\') >= 0,
	})
	return nil
}

func (p *parser) add(n node) int {
	d := p.doc
	if len(d.nodes) == cap(d.nodes) {
		d.nodes = slices.Grow(d.nodes, len(d.nodes)) // append alone grows a large list by too little
	}
	d.nodes = append(d.nodes, n)
	return len(d.nodes) - 1
}

var kinds = [256]Kind{'n': Null, 'f': False, 't': True, '0': Number, '"': String, '[': Array, '{': Object}

func explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case !ok:
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("the key %.100q appears twice in one object", syntax.JSONPointer.LastToken())
	}
	return fmt.Errorf("%w at byte %d", syntax.Err, syntax.ByteOffset)
}
