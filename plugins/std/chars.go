package main

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// In Go's Wasm a call or a turn of a loop costs as much as reading several bytes, and the standard library takes
// a byte at a time. So this file has the few loops over long text that all policies share.

// A charSet is a union of the sets below.
type charSet uint32

const (
	digitChars charSet = 1 << iota
	upperChars
	lowerChars
	hexChars
	base64Chars
	wrappedBase64Chars
	base64URLChars
	nameChars  // of an identifier, with the dots between its parts
	blankChars // within a line
	quoteChars
	bareChars     // of a value with no quotes around it
	variableChars // of such a value in an environment variable
	userChars     // of a URL, between :// and @
	visibleChars  // all but a space and the controls below it
	textChars     // all but controls, and the byte that may start a surrogate
	pathChars     // those of textChars that no server acts on
	foldedChars   // ASCII that is not upper case
	asciiChars
	plainChars       // stand for themselves in a quoted reason
	shellChars       // mean themselves anywhere in a shell's word
	shellQuotedChars // mean themselves between its double quotes

	letterChars = upperChars | lowerChars
	alnumChars  = letterChars | digitChars
)

var charSets = buildCharSets()

func buildCharSets() (sets [256]charSet) {
	const digits, upper, lower = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"
	const alnum = digits + upper + lower
	add := func(set charSet, chars string) {
		for i := range len(chars) {
			sets[chars[i]] |= set
		}
	}
	addRange := func(set charSet, first, last int, but string) {
		for c := first; c <= last; c++ {
			if strings.IndexByte(but, byte(c)) < 0 {
				sets[c] |= set
			}
		}
	}
	add(digitChars, digits)
	add(upperChars, upper)
	add(lowerChars, lower)
	add(hexChars, digits+"abcdefABCDEF")
	add(base64Chars, alnum+"+/=")
	add(wrappedBase64Chars, alnum+"+/=\r\n")
	add(base64URLChars, alnum+"-_")
	add(nameChars, alnum+"_.")
	add(blankChars, " \t")
	add(quoteChars, "\"'`")
	add(bareChars, alnum+"!#$%*+-./:=?@^_|~")
	add(variableChars, alnum+"!#$%*+-./:=?@^_|~&,;<>(){}[]")
	add(userChars, alnum+"!$%&*+-.:;=^_~(){}[]")
	add(shellChars, alnum+"_-./:,+@%^")
	addRange(visibleChars, '!', 0xFF, "")
	addRange(textChars, ' ', 0xFF, "\x7f\xed")
	addRange(pathChars, ' ', 0xFF, "\xed\\*?$%")
	addRange(foldedChars, 0, 0x7F, upper)
	addRange(asciiChars, 0, 0x7F, "")
	addRange(plainChars, ' ', '~', `"\`)
	addRange(shellQuotedChars, 0, 0xFF, "\"\\$`!") // an interactive shell takes ! for its history
	return sets
}

// charAt returns the sets that text[i] is in, and none if i is outside the text.
func charAt(text string, i int) charSet {
	if uint(i) >= uint(len(text)) {
		return 0
	}
	return charSets[text[i]]
}

// runEnd returns the end of the run of characters in set that starts at i.
func runEnd(text string, i int, set charSet) int {
	for i < len(text) && charSets[text[i]]&set != 0 {
		i++
	}
	return i
}

// runStart returns the start of the run of characters in set that ends at i.
func runStart(text string, i int, set charSet) int {
	for i > 0 && charSets[text[i-1]]&set != 0 {
		i--
	}
	return i
}

// setsIn returns the sets that any character of text is in.
func setsIn(text string) (sets charSet) {
	for i := range len(text) {
		sets |= charSets[text[i]]
	}
	return sets
}

// longRunEnd is runEnd for a run that is likely to be long.
func longRunEnd(text string, i int, set charSet) int {
	for s := &charSets; i+8 <= len(text); i += 8 {
		if b := peek(text, i); set&s[b[0]]&s[b[1]]&s[b[2]]&s[b[3]]&s[b[4]]&s[b[5]]&s[b[6]]&s[b[7]] == 0 {
			break
		}
	}
	return runEnd(text, i, set)
}

func isAll(text string, set charSet) bool { return longRunEnd(text, 0, set) == len(text) }

// nextByte returns the index of the first c from text[i] on, or len(text).
func nextByte(text string, i int, c byte) int {
	for ; i+32 <= len(text); i += 32 {
		b := peek(text, i)
		if w0, w1, w2, w3 := matches(b[:8], c), matches(b[8:16], c), matches(b[16:24], c), matches(b[24:], c); w0|w1|w2|w3 != 0 {
			// A word with none counts 64, and so lets in the count of the words after it.
			n0, n1, n2 := bits.TrailingZeros64(w0), bits.TrailingZeros64(w1), bits.TrailingZeros64(w2)
			return i + (n0+n0>>6*(n1+n1>>6*(n2+n2>>6*bits.TrailingZeros64(w3))))>>3
		}
	}
	for i < len(text) && peek(text, i)[0] != c {
		i++
	}
	return i
}

// matches returns 0 if eight bytes hold no c. Else its lowest bit that is set lies in the first one's byte.
func matches(b []byte, c byte) uint64 {
	const ones = 0x0101010101010101
	x := binary.LittleEndian.Uint64(b) ^ uint64(c)*ones
	return (x - ones) &^ x & (0x80 * ones)
}

// startsSurrogate finds the one way in which the host's text can fail to be Unicode.
func startsSurrogate(text string) bool { return len(text) > 1 && text[0] == 0xED && text[1] >= 0xA0 }

// lowerASCII leaves other letters alone: strings.ToLower would make a k of the Kelvin sign.
func lowerASCII(text string) string {
	i := longRunEnd(text, 0, foldedChars)
	if i == len(text) {
		return text
	}
	lower := []byte(text)
	for ; i < len(lower); i = longRunEnd(text, i+1, foldedChars) {
		if lower[i]-'A' < 26 {
			lower[i] |= 0x20
		}
	}
	return unsafe.String(&lower[0], len(lower))
}

// A runeSet remembers the characters that passed its test, since a search of Unicode's tables takes about 1,000 fuel.
type runeSet struct {
	has    func(rune) bool
	passed [512]rune // by a character's low bits
}

// runEnd returns the length of the run of such characters, none of them ASCII, that starts text.
func (s *runeSet) runEnd(text string) int {
	for i, r := range text {
		known := &s.passed[uint(r)%uint(len(s.passed))]
		if r < utf8.RuneSelf || *known != r && !s.has(r) {
			return i
		}
		*known = r
	}
	return len(text)
}

// peek returns the bytes from text[i] on with no check, which in Go's Wasm would cost more than the read.
// The caller reads only those that text has.
func peek(text string, i int) *[32]byte {
	return (*[32]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), i))
}
