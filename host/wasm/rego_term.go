package wasm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A term is a Rego value that a built-in was given. Unlike JSON, it may hold sets, and keys of any type.
type term struct {
	kind  uint32
	text  string // of a scalar
	items []term // sorted, unless it is an array; an object's are arrays of key and value
}

// termSize is what a term counts against the memory limit, besides its text.
const termSize = 64

// term copies a value out of guest memory, which may hold cycles or anything else.
func (h *heap) term(address uint32) term {
	total := 0
	return h.readTerm(address, 0, &total)
}

func (h *heap) readTerm(at uint32, depth int, total *int) (t term) {
	spend := func(size int) {
		h.charge(fuelValue + abi.FuelText*size)
		*total += termSize + size
		h.mustFit(*total)
	}
	text := func(address, length uint32) string {
		view := h.read(uint64(address), uint64(length))
		spend(len(view))
		return string(view)
	}
	child := func(pointer uint32) term { return h.readTerm(h.word(pointer), depth+1, total) }
	if spend(0); depth > 2*jsontree.MaxDepth {
		misuse("it gave a built-in a value nested more than %d levels deep: give a flatter one", 2*jsontree.MaxDepth)
	}
	head := h.word(at) & 0xFFFF
	switch t.kind = head & 0xFF; t.kind {
	case opaNull:
		t.text = "null"
	case opaBoolean, opaConstantBoolean:
		t.kind, t.text = opaBoolean, strconv.FormatBool(head>>8 != 0)
	case opaNumber:
		if head == opaInteger {
			t.text = strconv.FormatInt(int64(h.word(at+12))<<32|int64(h.word(at+8)), 10)
		} else {
			t.text = text(h.word(at+8), h.word(at+12))
		}
	case opaString, opaConstantString:
		t.kind, t.text = opaString, text(h.word(at+8), h.word(at+4))
	case opaArray:
		for i := range h.word(at + 8) {
			t.items = append(t.items, child(h.word(at+4)+8*i+4))
		}
	case opaObject, opaSet:
		for i := range h.word(at + 8) {
			h.charge(abi.FuelStep)
			for link := h.word(h.word(at+4) + 4*i); link != 0; {
				if t.kind == opaSet {
					t.items, link = append(t.items, child(link)), h.word(link+4)
				} else {
					t.items, link = append(t.items, term{kind: opaArray, items: []term{child(link), child(link + 4)}}), h.word(link+8)
				}
			}
		}
		slices.SortFunc(t.items, h.compare)
	default:
		misuse("it gave a built-in something that is no value: build it again with opa")
	}
	return t
}

// mustFit holds what the host makes for a built-in to the guest's own memory limit.
func (h *heap) mustFit(size int) {
	if uint64(size) > h.program.key.maxMemory {
		panic(h.outOfMemory())
	}
}

// compare is Rego's order, in which types come as they are numbered.
func (h *heap) compare(a, b term) int {
	h.charge(abi.FuelCall + len(a.text) + len(b.text))
	if a.kind == opaNumber && b.kind == opaNumber {
		return h.rational(a.text).Cmp(h.rational(b.text))
	}
	if order := cmp.Or(cmp.Compare(a.kind, b.kind), strings.Compare(a.text, b.text)); order != 0 {
		return order
	}
	return slices.CompareFunc(a.items, b.items, h.compare)
}

// String writes t as Rego source.
func (t term) String() string { return string(t.appendTo(nil)) }

func (t term) appendTo(out []byte) []byte {
	brackets := "{}"
	switch {
	case t.kind == opaString:
		return strconv.AppendQuote(out, t.text)
	case t.kind < opaString:
		return append(out, t.text...)
	case t.kind == opaSet && t.items == nil:
		return append(out, "set()"...)
	case t.kind == opaArray:
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i, item := range t.items {
		if i > 0 {
			out = append(out, ", "...)
		}
		if t.kind == opaObject {
			out, item = append(item.items[0].appendTo(out), ": "...), item.items[1]
		}
		out = item.appendTo(out)
	}
	return append(out, brackets[1])
}

// bare is like String, but leaves a string without quotes.
func (t term) bare() string {
	if t.kind == opaString {
		return t.text
	}
	return t.String()
}
