package main

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPath is Linux's limit. It bounds the work on one value.
const maxPath = 4096

// A pathSyntax is how the host's system writes paths. A value that servers on it read in different ways has no
// single place, so it is never inside.
type pathSyntax struct{ windows bool }

// absolute returns the path that every server takes value for, with forward slashes, or else the cause for doubt.
func (s pathSyntax) absolute(value, base string) (name, doubt string) {
	name = s.slashed(value)
	if doubt = doubtCharacters(name); doubt == "" && s.windows {
		doubt = doubtWindows(name)
	}
	switch {
	case doubt != "":
		return "", doubt
	case s.isAbsolute(name):
		return name, ""
	case strings.ContainsRune("~$%-", rune(name[0])):
		return "", "starts with " + name[:1] + ", which some servers expand or take for an option: give the absolute path"
	case hasScheme(name):
		return "", "looks like a URI or a drive, which servers read in different ways: give a plain absolute path"
	case base == "":
		return "", "is relative: give the absolute path"
	case strings.Contains(name, "..") && strings.HasPrefix(path.Clean(name)+"/", "../"):
		return "", "climbs out of the working folder: give the absolute path" // a server may try each of its folders
	}
	return below(base, name), ""
}

// guess returns the path that a lenient server would take a doubtful value for, or "".
func (s pathSyntax) guess(value, base string) string {
	name := strings.ReplaceAll(strings.TrimFunc(value, isPadding), `\`, "/")
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "file://"), "\x00")
	if strings.HasPrefix(name, "~") || s.isAbsolute(name) {
		return name
	}
	return below(base, name)
}

func (s pathSyntax) slashed(name string) string {
	if s.windows {
		return strings.ReplaceAll(name, `\`, "/")
	}
	return name
}

func (s pathSyntax) isAbsolute(name string) bool {
	if s.windows {
		return hasDrive(name)
	}
	return strings.HasPrefix(name, "/")
}

func doubtCharacters(name string) string {
	if name == "" {
		return "is blank: give a path"
	}
	for i := longRunEnd(name, 0, pathChars); i < len(name); i = longRunEnd(name, i+1, pathChars) {
		switch c := name[i]; {
		case startsSurrogate(name[i:]):
			return "holds broken Unicode: remove it"
		case c < ' ':
			return "holds a control character: remove it"
		case c == '\\':
			return "holds a backslash, which some servers read as a separator: use forward slashes"
		case c == '*' || c == '?':
			return "holds a wildcard, which some servers expand: name one file or folder"
		case c == '$' && strings.HasPrefix(name[i:], "${"):
			return "holds a variable, which some servers expand: write the path out"
		case c == '%' && isEscapedSyntax(name[i:]):
			return "holds a percent escape, which some servers decode: write the path out"
		}
	}
	if name[0] != '/' && strings.TrimLeftFunc(name, isPadding) != name || endsInPadding(name) {
		return "starts or ends with a space or a quote, which some servers strip: remove it"
	}
	return ""
}

func doubtWindows(name string) string {
	if hasDrive(name) {
		name = name[2:]
	} else if name[0] == '/' {
		return "names no drive: start it with one, such as C:/"
	}
	for part := range strings.SplitSeq(name, "/") {
		if strings.Contains(part, ":") || part != "." && part != ".." && strings.TrimRight(part, ". ") != part {
			return "holds a colon, or a name that ends in a dot or a space, which Windows reads as another name: give the plain path"
		}
	}
	return ""
}

func endsInPadding(name string) bool {
	if charAt(name, len(name)-1)&alnumChars != 0 {
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(name, "/"))
	return isPadding(last)
}

// isPadding covers what JavaScript's trim and Python's strip remove, and quotes.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '"' || r == '\'' }

// isEscapedSyntax reports whether text starts with the percent escape of a dot, a separator or NUL.
func isEscapedSyntax(text string) bool {
	switch strings.ToLower(text[:min(3, len(text))]) {
	case "%2e", "%2f", "%5c", "%00":
		return true
	}
	return false
}

func hasDrive(name string) bool {
	return len(name) > 2 && name[1:3] == ":/" && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}

func hasScheme(name string) bool {
	scheme, _, found := strings.Cut(name, ":")
	return found && !strings.Contains(scheme, "/")
}
