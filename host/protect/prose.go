package protect

import (
	"bytes"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// This file tells paths from other text.

// pathWords end the keys that name a path. The value says that the word counts even when run together, as in "filepath".
var pathWords = map[string]bool{
	"path": true, "dir": true, "directory": true, "directorie": true, "folder": true, "cwd": true,
	"file": false, "source": false, "src": false, "destination": false, "dest": false, "dst": false, "target": false, "root": false,
}

// namesPath reports whether key is like path, PATHS, sourceFile or dir_name, and unlike profile or file_content.
func namesPath(key []byte) bool {
	var buffer [32]byte
	key = key[max(0, len(key)-len(buffer)):]
	lower := buffer[:len(key)]
	for i, c := range key {
		if lower[i] = c; isUpper(c) {
			lower[i] += 'a' - 'A'
		}
	}
	lower = bytes.TrimSuffix(bytes.TrimSuffix(lower, []byte("s")), []byte("name"))
	lower = bytes.TrimRight(lower, "_-0123456789")
	for start := len(lower) - len("dir"); start >= max(0, len(lower)-len("destination")); start-- {
		if joins, ok := pathWords[string(lower[start:])]; ok {
			return joins || start == 0 || isUpper(key[start]) && !isUpper(key[start-1]) || !unicode.IsLetter(rune(key[start-1]))
		}
	}
	return false
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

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

// plainlyNoPath looks at a JSON string as it was written, and of a long one only at the ends.
// Nothing earlier in a path can undo the names at its end, so padding cannot make a path look like text.
func plainlyNoPath(raw []byte) bool {
	if len(raw) <= 8*longestUnexpected && bytes.IndexByte(raw, '/') < 0 && bytes.IndexByte(raw, '\\') < 0 && bytes.IndexByte(raw, '%') < 0 {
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
