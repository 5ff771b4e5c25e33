// Package jsontree parses JSON once into a tree whose values point into the original bytes.
// Nothing is converted: a number keeps its text and a value its spelling, so what is read is what is sent on.
package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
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

// parse leaves all judgement of the text to jsontext. Reading it whole and then indexing
// what is known to be valid takes half the time of reading it token by token.
func parse(text []byte, levels int, options []jsontext.Options) (Value, error) {
	if len(text) > MaxBytes {
		return Value{}, ErrTooLarge
	}
	if err := validate(text, options); err != nil {
		return Value{}, explain(err)
	}
	if len(text) <= 2*MaxDepth { // too short to be too deep, and listed on the stack so that it takes only the memory it needs
		nodes, _ := index(make([]node, 0, 32), text, levels)
		return Value{doc: &document{text, slices.Clone(nodes)}}, nil
	}
	nodes, ok := index(make([]node, 0, 32), text, levels)
	if !ok {
		return Value{}, ErrTooDeep
	}
	return Value{doc: &document{text, nodes}}, nil
}

// The decoder takes a lone surrogate escape for invalid UTF-8, so Parse checks the encoding itself.
var (
	strict     = []jsontext.Options{jsontext.AllowInvalidUTF8(true)}
	lenient    = []jsontext.Options{json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))}
	validators = sync.Pool{New: func() any { return new(validator) }}
)

type validator struct {
	jsontext.Decoder
	source bytes.Buffer // the one kind of reader that the decoder does not copy from
}

func validate(text []byte, options []jsontext.Options) error {
	v := validators.Get().(*validator)
	v.source = *bytes.NewBuffer(text)
	v.Reset(&v.source, options...)
	_, err := v.ReadValue()
	if rest := text[v.InputOffset():]; err == nil && len(rest) > 0 && len(bytes.TrimLeft(rest, " \t\r\n")) > 0 {
		err = errors.New("more text follows the JSON value")
	}
	if len(text) <= 64<<10 { // a pooled decoder keeps its last text alive
		validators.Put(v)
	}
	return err
}

func explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case !ok:
		return err
	case strings.Count(string(syntax.JSONPointer), "/") >= MaxDepth:
		return ErrTooDeep
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("the key %.100q appears twice in one object", syntax.JSONPointer.LastToken())
	}
	return fmt.Errorf("%w at byte %d", syntax.Err, syntax.ByteOffset)
}
