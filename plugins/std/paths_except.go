package main

import (
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// An exception is an `except` glob, anchored at one spelling of its fixed part.
type exception struct {
	glob    string   // as written
	fixed   string   // folded, like all below
	matches []string // globs for what lies below fixed
	holders []string // globs for the folders between fixed and a match
	movable bool     // fixed is a root, and the glob holds at any depth in every root
}

func (p *pathGuard) addException(s *settings, glob string) {
	parts := strings.Split(strings.TrimRight(p.syntax.slashed(glob), "/"), "/")
	wild := len(parts)
	for i, part := range parts {
		if strings.ContainsAny(part, `*?[{\`) {
			wild = min(wild, i)
		}
		if !doublestar.ValidatePattern(part) || i > wild && (part == "" || part == "." || part == "..") {
			s.refuse("except", "holds "+quote(glob)+", which is not a valid glob: close each [ and { before the next /, and use no . or .. after a wildcard")
			return
		}
	}
	fixed := strings.Join(parts[:wild], "/")
	e := exception{glob: glob, movable: parts[0] == "**"}
	e.matches, e.holders = globsBelow(parts[wild:], e.movable)

	var starts []string
	switch {
	case wild > 0 && strings.HasPrefix(glob, "~"):
		starts = []string{below(realSetting(s, "except", parts[0]), strings.Join(parts[1:wild], "/"))}
	case wild > 0 && (parts[0] == "" || p.syntax.isAbsolute(fixed+"/")):
		starts = []string{fixed + "/"}
	default:
		for _, root := range p.roots {
			starts = append(starts, below(root, fixed))
		}
	}
	for _, start := range starts {
		realSetting(s, "except", start) // to refuse one that leads nowhere
		for _, name := range spellings(clean(start)) {
			e.fixed = fold(name)
			p.exceptions = append(p.exceptions, e)
		}
	}
}

// globsBelow returns the globs for all that the parts take out, and for the folders that lead there.
func globsBelow(parts []string, movable bool) (matches, holders []string) {
	for len(parts) > 0 && parts[len(parts)-1] == "**" {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 {
		return nil, nil
	}
	for n := 1; n < len(parts); n++ {
		if n > 1 || !movable {
			holders = append(holders, fold(strings.Join(parts[:n], "/")))
		}
	}
	glob := fold(strings.Join(parts, "/"))
	return []string{glob, glob + "/**"}, holders
}

func (p *pathGuard) checkExceptions(names []string, at place) *objection {
	if len(p.exceptions) == 0 {
		return nil
	}
	for _, name := range names {
		name = fold(name)
		for i := range p.exceptions {
			e := &p.exceptions[i]
			if e.covers(name) {
				return p.outside("is taken out by the pattern " + quote(e.glob) + ": leave it alone")
			}
			if e.liesIn(name, at) && !readOnly() {
				return p.outside("may hold files that the pattern " + quote(e.glob) + " takes out, so only read-only tools may name it: name a path below it")
			}
		}
	}
	return nil
}

func (e *exception) covers(name string) bool {
	rest, ok := within(e.fixed, name)
	return ok && (e.matches == nil || matchesAny(e.matches, rest))
}

// liesIn reports whether moving or replacing name could carry a file out from under the exception, or into it.
func (e *exception) liesIn(name string, at place) bool {
	if rest, ok := within(e.fixed, name); ok && rest != "" {
		return matchesAny(e.holders, rest) && at.is("/directory")
	}
	_, above := within(name, e.fixed)
	return above && !e.movable
}

func matchesAny(globs []string, name string) bool {
	for _, glob := range globs {
		if name != "" && doublestar.MatchUnvalidated(glob, name) {
			return true
		}
	}
	return false
}

// fold maps the names that some disk or server takes for the same, by case or by Unicode form, to one.
func fold(name string) string {
	switch first := longRunEnd(name, 0, foldedChars); {
	case first == len(name):
		return name
	case isAll(name[first:], asciiChars):
		return lowerASCII(name)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, norm.NFC.String(name)))
}
