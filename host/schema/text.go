package schema

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxPattern = 1024
	// maxMatch bounds a pattern's instructions times the length of a text, since a match cannot be interrupted.
	maxMatch = 1 << 24
)

// textRules are one subschema's rules for strings. Servers count and match text in different ways,
// so a string fails only if it would in all of them.
type textRules struct {
	// Zero is no limit.
	minLength, maxLength int
	pattern              func() pattern
}

func (r *textRules) any() bool { return r.minLength > 0 || r.maxLength > 0 || r.pattern != nil }

func (r *textRules) check(text []byte) error {
	var points, units int // JavaScript counts UTF-16 units
	for _, b := range text {
		if utf8.RuneStart(b) {
			points++
			units++
		}
		if b >= 0xF0 {
			units++
		}
	}
	switch {
	case units < r.minLength:
		return fmt.Errorf("must have at least %d characters, not %d", r.minLength, points)
	case r.maxLength > 0 && points > r.maxLength:
		return fmt.Errorf("must have at most %d characters, not %d", r.maxLength, points)
	case r.pattern != nil && points == len(text) && r.pattern().refuses(text):
		return fmt.Errorf("must match the pattern %s", r.pattern())
	}
	return nil
}

// The zero pattern refuses nothing.
type pattern struct {
	*regexp.Regexp
	instructions int
}

// dialectal is syntax that Go takes, and that means something else in JavaScript or Python.
var dialectal = []string{`[:`, `[]`, `[^]`, `{,`, `\a`, `\A`, `\C`, `\Q`, `\z`, `\x{`}

func lazyPattern(source string) func() pattern {
	return sync.OnceValue(func() pattern {
		if len(source) > maxPattern || slices.ContainsFunc(dialectal, func(s string) bool { return strings.Contains(source, s) }) {
			return pattern{}
		}
		tree, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			return pattern{}
		}
		program, err := syntax.Compile(tree.Simplify())
		if err != nil {
			return pattern{}
		}
		compiled, _ := regexp.Compile(source)
		return pattern{compiled, len(program.Inst)}
	})
}

// refuses takes ASCII text. Even there, dialects disagree on which controls are white space, and on $ before a last newline.
func (p pattern) refuses(text []byte) bool {
	return p.Regexp != nil && len(text) <= maxMatch/p.instructions && !p.Match(text) &&
		!bytes.ContainsAny(text, "\v\x1c\x1d\x1e\x1f") && !bytes.HasSuffix(text, []byte("\n"))
}
