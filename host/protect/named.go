package protect

import (
	"bytes"
	"encoding/hex"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// Named finds a string or member name in arguments that some server would read as a protected path.
// A relative one is tried against each of bases, which are absolute. It goes by the text alone and follows no link.
func (s *Set) Named(arguments jsontree.Value, bases []string) (path string, found bool) {
	if len(s.own) == 0 {
		return "", false
	}
	hit := search{s, bases}.value(arguments, false)
	return hit.AsString(), hit.Exists()
}

type search struct {
	*Set
	bases []string
}

// value returns the first string in v that is protected. expected says that the key above v names a path.
func (s search) value(v jsontree.Value, expected bool) jsontree.Value {
	if v.Kind() == jsontree.String && s.text(v, expected) {
		return v
	}
	for child := v.First(); child.Exists(); child = child.Next() {
		childExpected := expected
		if key := child.Key(); key.Exists() {
			// In {"files": {"a.txt": …}} the name is a path. In {"target": {"state": …}} it is not.
			if s.text(key, expected && bytes.IndexByte(key.Raw(), '.') >= 0) {
				return key
			}
			childExpected = child.Kind() >= jsontree.String && namesPath(key.Text())
		}
		if hit := s.value(child, childExpected); hit.Exists() {
			return hit
		}
	}
	return jsontree.Value{}
}

// text tries a string as it is, and as servers tidy it.
func (s search) text(v jsontree.Value, expected bool) bool {
	if !expected && plainlyNoPath(v.Raw()) {
		return false
	}
	text, _, _ := bytes.Cut(v.Text(), []byte{0}) // where it ends for a program in C
	trimmed := trim(text)
	switch {
	case !expected && !isFileURI(trimmed) && endsAsText(trimmed):
		return false
	case s.path(text, expected), len(trimmed) < len(text) && s.path(trimmed, expected):
		return true
	case len(trimmed) > 1 && trimmed[0] == '~' && divides(trimmed[1], true):
		return s.path(append([]byte(s.home), trimmed[1:]...), expected)
	case isFileURI(trimmed):
		path := uriPath(trimmed)
		if end := bytes.IndexAny(path, "?#"); end >= 0 && s.path(percentDecoded(path[:end]), true) {
			return true
		}
		// Some servers only cut the scheme off.
		return s.path(percentDecoded(path), true) || s.path(bytes.TrimPrefix(trimmed[len(fileScheme):], []byte("//")), true)
	}
	return false
}

// path tries both meanings of a backslash, since each lets .. undo different names.
func (s search) path(path []byte, expected bool) bool {
	return s.reading(path, expected, windows) || !windows && bytes.IndexByte(path, '\\') >= 0 && s.reading(path, expected, true)
}

func (s search) reading(path []byte, expected, backslash bool) bool {
	if path = withoutVolume(path); len(path) == 0 {
		return false
	}
	var buffer [256]byte
	if divides(path[0], backslash) {
		below, ok := s.covers(appendPath(buffer[:0], path, backslash))
		return ok && (expected || bytes.IndexByte(below, '\n') < 0)
	}
	if !expected && !bytes.ContainsAny(bytes.TrimRight(trim(path), `/\`), `/\`) {
		return false // a bare word
	}
	for _, base := range s.bases {
		key := appendPath(buffer[:0], withoutVolume([]byte(base)), windows)
		below, ok := s.covers(appendPath(key, path, backslash))
		if ok && (expected || !bytes.ContainsAny(below, " \n")) { // "state/province is required" is a sentence
			return true
		}
	}
	return false
}

const fileScheme = "file:"

func isFileURI(text []byte) bool {
	return len(text) >= len(fileScheme) && bytes.EqualFold(text[:len(fileScheme)], []byte(fileScheme))
}

// uriPath returns what follows the scheme and host. net/url would refuse much that other parsers accept.
func uriPath(uri []byte) []byte {
	path := uri[len(fileScheme):]
	for _, ignored := range []string{"\t", "\r", "\n"} { // as the WHATWG URL standard says
		path = bytes.ReplaceAll(path, []byte(ignored), nil)
	}
	if len(path) >= 2 && divides(path[0], true) && divides(path[1], true) {
		if host := bytes.IndexAny(path[2:], `/\`); host >= 0 {
			return path[2+host:]
		}
	}
	return path
}

// percentDecoded leaves a stray % as it is, where url.PathUnescape would give up.
func percentDecoded(text []byte) []byte {
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := [1]byte{text[i]}
		if text[i] == '%' && i+2 < len(text) {
			if n, _ := hex.Decode(c[:], text[i+1:i+3]); n == 1 {
				i += 2
			}
		}
		decoded = append(decoded, c[0])
	}
	return decoded
}
