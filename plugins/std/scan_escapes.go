package main

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// A string often holds JSON, whose strings may hold JSON again. So its escapes are decoded before it is scanned,
// and a run of backslashes counts as one, which undoes any depth of quoting in one pass.

// unescape decodes the escapes of a text that was just read from the host. It does so in place, so that a large
// text takes its memory only once. So nothing else may use that text afterwards.
func unescape(text string) string {
	plain, from := unsafe.Slice(unsafe.StringData(text), len(text))[:0], 0
	for {
		start, end, r := nextEscape(text, from)
		to := len(plain)
		switch plain = plain[:to+start-from]; {
		case to == from:
		case start-from <= 32 && to+32 <= from && from+32 <= len(text): // a call to copy costs more than these bytes
			source, target := peek(text, from), peek(text, to)
			binary.LittleEndian.PutUint64(target[:], binary.LittleEndian.Uint64(source[:]))
			binary.LittleEndian.PutUint64(target[8:], binary.LittleEndian.Uint64(source[8:]))
			binary.LittleEndian.PutUint64(target[16:], binary.LittleEndian.Uint64(source[16:]))
			binary.LittleEndian.PutUint64(target[24:], binary.LittleEndian.Uint64(source[24:]))
		default:
			copy(plain[to:], text[from:start])
		}
		if start == len(text) {
			return text[:len(plain)]
		}
		plain, from = utf8.AppendRune(plain, r), end
	}
}

// An escapeMap turns rising indexes in unescape(text) into indexes in text.
type escapeMap struct {
	text       string
	start, end int // of the next escape
	r          rune
	saved      int // by the escapes before it
}

func newEscapeMap(text string) *escapeMap {
	start, end, r := nextEscape(text, 0)
	return &escapeMap{text: text, start: start, end: end, r: r}
}

func (m *escapeMap) index(plain int) int {
	for m.start < plain+m.saved {
		m.saved += m.end - m.start - utf8.RuneLen(m.r)
		m.start, m.end, m.r = nextEscape(m.text, m.end)
	}
	return plain + m.saved
}

// nextEscape finds the first escape from text[i] on. If there is none, start is len(text).
func nextEscape(text string, i int) (start, end int, r rune) {
	for i = nextByte(text, i, '\\'); i < len(text); i = nextByte(text, i, '\\') {
		for start = i; text[i] == '\\'; {
			if i++; i == len(text) {
				return i, i, 0
			}
		}
		if c := shortEscapes[text[i]]; c != 0 {
			return start, i + 1, rune(c)
		}
		if r, end = codeUnitAt(text, i), i+5; utf16.IsSurrogate(r) {
			r, end = joinSurrogates(text, r, end)
		}
		if r >= 0 {
			return start, end, r
		}
	}
	return i, i, 0
}

var shortEscapes = [256]byte{'"': '"', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// joinSurrogates reads the second half of a pair from text[i] on. A lone half is U+FFFD.
func joinSurrogates(text string, first rune, i int) (r rune, end int) {
	for end = i; end < len(text) && text[end] == '\\'; {
		end++
	}
	if r = utf16.DecodeRune(first, codeUnitAt(text, end)); r == utf8.RuneError || end == i {
		return utf8.RuneError, i
	}
	return r, end + 5
}

// codeUnitAt reads uXXXX at text[i], or returns -1.
func codeUnitAt(text string, i int) rune {
	if len(text)-i < 5 {
		return -1
	}
	b := peek(text, i)
	if b[0] != 'u' || charSets[b[1]]&charSets[b[2]]&charSets[b[3]]&charSets[b[4]]&hexChars == 0 {
		return -1
	}
	digit := func(c byte) rune { return rune(c&15 + c>>6*9) }
	return digit(b[1])<<12 | digit(b[2])<<8 | digit(b[3])<<4 | digit(b[4])
}
