package jsontree

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Each scan takes the place where a token starts. It returns where that ends, or else the first byte that does not fit.

var (
	// kinds gives the kind of value that starts with a byte.
	kinds = [256]Kind{
		'n': Null, 'f': False, 't': True, '"': String, '[': Array, '{': Object,
		'-': Number, '0': Number, '1': Number, '2': Number, '3': Number, '4': Number, '5': Number, '6': Number, '7': Number, '8': Number, '9': Number,
	}
	words   = [Object + 1]string{Null: "null", False: "false", True: "true", Number: "a number", String: "a string"}
	closers = [Object + 1]byte{Array: ']', Object: '}'}
)

// token returns the first byte from i on that is not white space, and its place. At the end of text the byte is 0.
func token(text []byte, i int) (byte, int) {
	for ; uint(i) < uint(len(text)); i++ {
		if c := text[i]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c, i
		}
	}
	return 0, i
}

func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func scanWord(text []byte, i int, word string) (end int, ok bool) {
	for n := range len(word) {
		if byteAt(text, i+n) != word[n] {
			return i + n, false
		}
	}
	return i + len(word), true
}

func scanNumber(text []byte, i int) (end int, ok bool) {
	if text[i] == '-' {
		i++
	}
	if byteAt(text, i) == '0' {
		i, ok = i+1, true
	} else {
		i, ok = scanDigits(text, i)
	}
	if ok && byteAt(text, i) == '.' {
		i, ok = scanDigits(text, i+1)
	}
	if ok && byteAt(text, i)|0x20 == 'e' {
		if sign := byteAt(text, i+1); sign == '+' || sign == '-' {
			i++
		}
		i, ok = scanDigits(text, i+1)
	}
	return i, ok
}

func scanDigits(text []byte, start int) (end int, ok bool) {
	for end = start; byteAt(text, end)-'0' <= 9; end++ {
	}
	return end, end > start
}

// scanString also reports whether the string has an escape. It takes any byte above ASCII for part of a character.
func scanString(text []byte, i int) (end int, escaped, ok bool) {
	for i++; i+8 <= len(text); i += 8 {
		if found := special(binary.LittleEndian.Uint64(text[i : i+8 : i+8])); found != 0 {
			if i += bits.TrailingZeros64(found) / 8; text[i] == '"' {
				return i + 1, false, true
			}
			break
		}
	}
	end, ok = scanEscapes(text, i)
	return end, bytes.IndexByte(text[i:end], '\\') >= 0, ok
}

// special looks at eight bytes at once. The lowest bit of its result is in the first quote, backslash or control character.
func special(word uint64) uint64 {
	const each = 0x0101010101010101
	quoteOrControl := (word ^ each*('"'^' ')) - each*(' '+1) // with the quote in the place of the space, these borrow
	backslash := (word ^ each*'\\') - each
	return (quoteOrControl | backslash) &^ word & (each * 0x80)
}

// The states of a string. Each is the place, in a row of steps, of the six bits that hold the next state.
const (
	broken = 6 * iota
	closed
	inText
	afterBackslash
	lacks4Digits
	lacks3Digits
	lacks2Digits
	lacks1Digit

	stateMask = 1<<6 - 1
)

// steps has a row for each byte. Whatever it does not list leads to broken.
var steps = func() (rows [256]uint64) {
	step := func(from, to uint64, on string) {
		for _, c := range []byte(on) {
			rows[c] = rows[c]&^(stateMask<<from) | to<<from
		}
	}
	for c := ' '; c < 256; c++ {
		rows[c] = inText << inText
	}
	const hex = "0123456789abcdefABCDEF"
	step(inText, closed, `"`)
	step(inText, afterBackslash, `\`)
	step(afterBackslash, inText, `"\/bfnrt`)
	step(afterBackslash, lacks4Digits, "u")
	step(lacks4Digits, lacks3Digits, hex)
	step(lacks3Digits, lacks2Digits, hex)
	step(lacks2Digits, lacks1Digit, hex)
	step(lacks1Digit, inText, hex)
	return rows
}()

func step(state uint64, c byte) uint64 { return steps[c] >> (state & stateMask) }

// scanEscapes reads the rest of a string. Text has escapes at places that no processor can predict,
// so it makes one choice for each stride of bytes, and goes singly only through the stride that holds the end.
func scanEscapes(text []byte, i int) (end int, ok bool) {
	const stride = 16
	state := uint64(inText)
	for ; i+stride <= len(text); i += stride {
		b := (*[stride]byte)(text[i:])
		next := step(step(step(step(state, b[0]), b[1]), b[2]), b[3])
		next = step(step(step(step(next, b[4]), b[5]), b[6]), b[7])
		next = step(step(step(step(next, b[8]), b[9]), b[10]), b[11])
		next = step(step(step(step(next, b[12]), b[13]), b[14]), b[15])
		if next&stateMask <= closed {
			break
		}
		state = next
	}
	for ; i < len(text); i++ {
		switch state = step(state, text[i]); state & stateMask {
		case closed:
			return i + 1, true
		case broken:
			return i, false
		}
	}
	return i, false
}
