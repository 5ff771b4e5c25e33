package protect

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// This file tells paths from other text.

// pathWords end the keys that name a path. Those that join count even when run together, as in "filepath".
var pathWords = [...]struct {
	word  string
	joins bool
}{
	{"path", true}, {"dir", true}, {"directory", true}, {"directorie", true}, {"folder", true}, {"cwd", true},
	{"file", false}, {"source", false}, {"src", false}, {"destination", false}, {"dest", false}, {"dst", false}, {"target", false}, {"root", false},
}

// namesPath reports whether key is like path, PATHS, sourceFile or dir_name, and unlike profile or file_content.
func namesPath(key []byte) bool {
	key, _ = cutWord(key, "s")
	key, _ = cutWord(key, "name")
	for len(key) > 0 && isNumbering(key[len(key)-1]) {
		key = key[:len(key)-1]
	}
	if len(key) < len("dir") {
		return false
	}
	for i := range pathWords {
		if before, ok := cutWord(key, pathWords[i].word); ok {
			start := len(before)
			return pathWords[i].joins || start == 0 || isUpper(key[start]) && !isUpper(key[start-1]) || !unicode.IsLetter(rune(key[start-1]))
		}
	}
	return false
}

// cutWord is CutSuffix for a word of lower-case letters, in any case.
func cutWord(key []byte, word string) (before []byte, found bool) {
	start := len(key) - len(word)
	for i := range len(word) {
		if start < 0 || key[start+i]|0x20 != word[i] {
			return key, false
		}
	}
	return key[:start], true
}

func isNumbering(c byte) bool { return c == '_' || c == '-' || '0' <= c && c <= '9' }
func isUpper(c byte) bool     { return 'A' <= c && c <= 'Z' }

// trim drops the quotes and white space around text.
func trim(text []byte) []byte {
	return bytes.TrimFunc(text, func(r rune) bool { return r <= ' ' || r == '"' || r == '\'' || r == '\ufeff' || unicode.IsSpace(r) })
}

const (
	headBytes = 128
	tailBytes = 160 // at first
	// longestUnexpected is the most that a path under a key of no known meaning may measure, once it is cleaned.
	longestUnexpected = 1024
)

// mayDivide holds the bytes with which a JSON string can spell a divider.
var mayDivide = [256]bool{'/': true, '\\': true, '%': true}

// plainlyNoPath looks at a JSON string as it was written, and of a long one only at the ends.
// Nothing earlier in a path can undo the names at its end, so padding cannot make a path look like text.
func plainlyNoPath(raw []byte) bool {
	if len(raw) <= 8*longestUnexpected && !slices.ContainsFunc(raw, func(c byte) bool { return mayDivide[c] }) {
		return true // a bare word, or several
	}
	if len(raw) <= 2*tailBytes {
		return false
	}
	head := trim(unescaped(raw[1:escapeStart(raw, headBytes)]))
	if len(head) < len(fileScheme) || isFileURI(head) {
		return false // a URI can end in anything
	}
	for size := tailBytes; size+headBytes < len(raw); size *= 8 {
		tail := trim(unescaped(raw[escapeStart(raw, len(raw)-size) : len(raw)-1]))
		if endsAsText(tail) {
			return true
		}
	}
	return false
}

// endsAsText reports whether the names that no .. undoes are too long for a path, or hold a line break,
// whether or not a backslash divides them.
func endsAsText(tail []byte) bool { return namesAreText(tail, "/") && namesAreText(tail, `/\`) }

func namesAreText(tail []byte, dividers string) bool {
	for undone, length := 0, 0; len(tail) > 0; {
		start := bytes.LastIndexAny(tail, dividers) + 1
		switch name := plainName(tail[start:]); {
		case len(name) == 0 || string(name) == ".":
		case string(name) == "..":
			undone++
		case undone > 0:
			undone--
		default:
			if length += len(name) + 1; length > longestUnexpected || bytes.IndexByte(name, '\n') >= 0 {
				return true
			}
		}
		tail = tail[:max(start-1, 0)]
	}
	return false
}

// escapeStart moves at back, if need be, so that to cut the JSON string there splits no escape.
func escapeStart(raw []byte, at int) int {
	const longest = len(`\u0000`)
	if i := bytes.LastIndexByte(raw[at-longest:at], '\\'); i >= 0 {
		return len(bytes.TrimRight(raw[:at-longest+i], `\`))
	}
	return at
}

// unescaped decodes a part of a JSON string.
func unescaped(part []byte) []byte {
	if bytes.IndexByte(part, '\\') < 0 {
		return part
	}
	quoted := append(append(append(make([]byte, 0, len(part)+2), '"'), part...), '"')
	text, _ := jsontext.AppendUnquote(nil, quoted) // half a character at the cut becomes U+FFFD
	return text
}
