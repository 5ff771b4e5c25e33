package main

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// A string often holds JSON, whose strings may hold JSON again. So its escapes are decoded before it is scanned,
// and a run of backslashes counts as one, which undoes any depth of quoting in one pass.

var unescapeBuffer []byte

// unescapeAll returns text with its escapes decoded. The result is good until the next call.
func unescapeAll(text string) string {
	start, end, r := nextEscape(text, 0)
	if start == len(text) {
		return text
	}
	if cap(unescapeBuffer) < len(text) {
		unescapeBuffer = make([]byte, max(len(text), 2*cap(unescapeBuffer)))
	}
	plain, from := unescapeBuffer[:0], 0
	for ; start < len(text); start, end, r = nextEscape(text, end) {
		plain, from = utf8.AppendRune(append(plain, text[from:start]...), r), end
	}
	plain = append(plain, text[from:]...)
	return unsafe.String(&plain[0], len(plain))
}

// An escapeMap turns rising indexes in unescapeAll(text) into indexes in text.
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
	for i < len(text) {
		// This is strings.IndexByte, which in Wasm takes a byte at a time.
		if i+32 <= len(text) {
			b := peek(text, i)
			w0, w1, w2, w3 := backslashes(b[:8]), backslashes(b[8:16]), backslashes(b[16:24]), backslashes(b[24:])
			if w0|w1|w2|w3 == 0 {
				i += 32
				continue
			}
			// A word with none counts 64, and so lets in the count of the words after it.
			n0, n1, n2 := bits.TrailingZeros64(w0), bits.TrailingZeros64(w1), bits.TrailingZeros64(w2)
			i += (n0 + n0>>6*(n1+n1>>6*(n2+n2>>6*bits.TrailingZeros64(w3)))) >> 3
		} else if text[i] != '\\' {
			i++
			continue
		}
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

// backslashes returns 0 if eight bytes hold none. Else its lowest bit that is set lies in the first one's byte.
func backslashes(b []byte) uint64 {
	const ones = 0x0101010101010101
	x := binary.LittleEndian.Uint64(b) ^ '\\'*ones
	return (x - ones) &^ x & (0x80 * ones)
}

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
