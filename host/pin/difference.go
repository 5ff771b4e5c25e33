package pin

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// maxPointer keeps a difference linear in size when many changes lie under one long name.
const maxPointer = 200

// difference has a line for each value that was removed (-) or added (+), with its JSON Pointer. No value is shortened.
// Libraries that compare JSON decode it first, and so miss a change in a long number or a lone surrogate.
func difference(before, after jsontree.Value) string {
	return strings.TrimSuffix(string(appendDifference(nil, "", before, after)), "\n")
}

func appendDifference(dst []byte, pointer string, before, after jsontree.Value) []byte {
	if len(pointer) > maxPointer {
		pointer = "…" + strings.ToValidUTF8(pointer[len(pointer)-maxPointer:], "")
	}
	switch kind := before.Kind(); {
	case kind != after.Kind():
	case kind == jsontree.Object:
		return appendMembers(dst, pointer, before, after)
	case kind == jsontree.Array && length(before) == length(after):
		for i, a, b := 0, before.First(), after.First(); a.Exists(); i, a, b = i+1, a.Next(), b.Next() {
			dst = appendDifference(dst, pointer+"/"+strconv.Itoa(i), a, b)
		}
		return dst
	case bytes.Equal(before.Text(), after.Text()):
		return dst
	}
	return appendLine(appendLine(dst, '-', pointer, before), '+', pointer, after)
}

// appendMembers pairs members by name, and those of one name by their order.
func appendMembers(dst []byte, pointer string, before, after jsontree.Value) []byte {
	unpaired := map[string][]jsontree.Value{}
	for member := range after.Children() {
		name := member.Key().AsString()
		unpaired[name] = append(unpaired[name], member)
	}
	compare := func(name string, old jsontree.Value) {
		var current jsontree.Value
		if rest := unpaired[name]; len(rest) > 0 {
			current, unpaired[name] = rest[0], rest[1:]
		}
		dst = appendDifference(dst, pointer+string(jsontext.Pointer("").AppendToken(name)), old, current)
	}
	for member := range before.Children() {
		compare(member.Key().AsString(), member)
	}
	for member := range after.Children() {
		compare(member.Key().AsString(), jsontree.Value{})
	}
	return dst
}

func length(array jsontree.Value) (n int) {
	for range array.Children() {
		n++
	}
	return n
}

func appendLine(dst []byte, sign byte, pointer string, v jsontree.Value) []byte {
	if !v.Exists() {
		return dst
	}
	dst = append(dst, sign, ' ')
	if quoted := jsontree.AppendQuote(nil, pointer); pointer != "" { // so that a name cannot start a line
		dst = append(append(dst, quoted[1:len(quoted)-1]...), ": "...)
	}
	return append(appendPlain(dst, v), '\n')
}

// appendPlain writes v on one line, without the needless escapes that could hide its words.
func appendPlain(dst []byte, v jsontree.Value) []byte {
	raw := v.Raw()
	switch v.Kind() {
	case jsontree.String:
		return jsontree.AppendQuote(dst, v.Text())
	case jsontree.Array, jsontree.Object:
		dst = append(dst, raw[0])
		for child := range v.Children() {
			if name := child.Key(); name.Exists() {
				dst = append(appendPlain(dst, name), ": "...)
			}
			if dst = appendPlain(dst, child); child.Next().Exists() {
				dst = append(dst, ", "...)
			}
		}
		return append(dst, raw[len(raw)-1])
	}
	return append(dst, raw...)
}
