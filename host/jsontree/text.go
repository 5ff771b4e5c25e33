package jsontree

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Strings are WTF-8: UTF-8 in which a lone surrogate has the three bytes of its code point.
// JSON libraries turn it into U+FFFD, which would make two different calls look alike.

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendUnescaped decodes the inside of a string that the parser has accepted.
func appendUnescaped(dst, s []byte) []byte {
	for len(s) > 0 {
		if s[0] != '\\' {
			plain := bytes.IndexByte(s, '\\')
			if plain < 0 {
				return append(dst, s...)
			}
			dst, s = append(dst, s[:plain]...), s[plain:]
		}
		if s[1] != 'u' {
			dst, s = append(dst, unescaped[s[1]]), s[2:]
			continue
		}
		r := codeUnit(s)
		s = s[6:]
		if utf16.IsSurrogate(r) && bytes.HasPrefix(s, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, codeUnit(s)); pair != utf8.RuneError {
				r, s = pair, s[6:]
			}
		}
		if utf16.IsSurrogate(r) {
			dst = append(dst, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

func codeUnit(escape []byte) rune {
	digit := func(c byte) rune { return rune(c&0xF + 9*(c>>6)) } // the parser checked that it is one
	return digit(escape[2])<<12 | digit(escape[3])<<8 | digit(escape[4])<<4 | digit(escape[5])
}

// AppendQuote appends WTF-8 text as a JSON string. Other invalid bytes become U+FFFD.
func AppendQuote[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	from := 0
	for i := 0; i+2 < len(text); i++ {
		if text[i] == 0xED && text[i+1]&0xE0 == 0xA0 && text[i+2]&0xC0 == 0x80 {
			dst = appendEscaped(dst, text[from:i])
			dst = fmt.Appendf(dst, `\u%04x`, 0xD000|rune(text[i+1]&0x3F)<<6|rune(text[i+2]&0x3F))
			from = i + 3
		}
	}
	return append(appendEscaped(dst, text[from:]), '"')
}

func appendEscaped[T ~string | ~[]byte](dst []byte, text T) []byte {
	start := len(dst)
	dst, _ = jsontext.AppendQuote(dst, text) // its only error reports bytes that it has replaced
	return append(dst[:start], dst[start+1:len(dst)-1]...)
}

// Quote returns text as a string value.
func Quote(text string) Value {
	quoted := AppendQuote(nil, text)
	only := node{end: uint32(len(quoted)), after: 1, kind: String, escaped: bytes.IndexByte(quoted, '\\') >= 0}
	return Value{doc: &document{quoted, []node{only}}}
}

// Fold returns the same text for all keys that some server takes for one another.
func Fold(key string) string { return strings.Map(foldRune, key) }

// foldRune joins more than Unicode's simple folding does: Java also takes the Turkish ı and İ for i.
func foldRune(r rune) rune {
	r = unicode.ToLower(unicode.ToUpper(r))
	for { // to the least of the runes that fold together
		next := unicode.SimpleFold(r)
		if next <= r {
			return next
		}
		r = next
	}
}

func equalFold(a, b []byte) bool {
	for len(a) > 0 && len(b) > 0 {
		if x, y := a[0], b[0]; x|y < utf8.RuneSelf && x|0x20 != y|0x20 {
			return false // the usual answer, without decoding
		}
		x, xSize := utf8.DecodeRune(a)
		y, ySize := utf8.DecodeRune(b)
		if x != y && foldRune(x) != foldRune(y) {
			return false
		}
		a, b = a[xSize:], b[ySize:]
	}
	return len(a) == len(b)
}
