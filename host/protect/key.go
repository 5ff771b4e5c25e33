package protect

import (
	"bytes"
	"path/filepath"
	"runtime"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A key is the same for all spellings of a path that some disk takes for one another: each name follows a slash,
// with its case and Unicode form folded. The root's key is empty. Keys only ever refuse, so to join too much is safe.

const windows = runtime.GOOS == "windows"

func keyOf(path string) []byte {
	return appendPath(make([]byte, 0, len(path)+1), withoutVolume([]byte(path)), windows)
}

// appendPath walks path from key, by its text alone. backslash says whether \ divides names too.
func appendPath(key, path []byte, backslash bool) []byte {
	for len(path) > 0 {
		end := 0
		for end < len(path) && !divides(path[end], backslash) {
			end++
		}
		switch name := plainName(path[:end]); string(name) {
		case "", ".":
		case "..":
			key = parent(key)
		default:
			key = appendFolded(append(key, '/'), name)
		}
		path = path[min(end+1, len(path)):]
	}
	return key
}

func divides(c byte, backslash bool) bool { return c == '/' || backslash && c == '\\' }

func parent(key []byte) []byte { return key[:max(bytes.LastIndexByte(key, '/'), 0)] }

func appendFolded(key, name []byte) []byte {
	start := len(key)
	key = append(key, name...)
	for i, c := range name {
		switch {
		case c >= utf8.RuneSelf:
			return append(key[:start], jsontree.Fold(norm.NFC.String(string(name)))...)
		case 'a' <= c && c <= 'z':
			key[start+i] = c - 'a' + 'A' // as Fold does
		}
	}
	return key
}

// plainName drops what Windows reads past in a name: a stream, and dots and spaces at the end.
func plainName(name []byte) []byte {
	if !windows || string(name) == "." || string(name) == ".." {
		return name
	}
	name, _, _ = bytes.Cut(name, []byte(":"))
	return bytes.TrimRight(name, ". ")
}

// withoutVolume drops the drive or share, since Windows has many names for each.
func withoutVolume(path []byte) []byte {
	if !windows {
		return path
	}
	if len(path) > 2 && path[0] == '/' && path[2] == ':' { // as in a file: URI
		path = path[1:]
	}
	return path[len(filepath.VolumeName(string(path))):]
}
