package tomlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// A Position is a place in a file. Line is 0 for the file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns an [*Error] at p. The message should read "cause: remedy".
func (p Position) Errorf(format string, args ...any) error {
	return &Error{At: p, Err: fmt.Errorf(format, args...)}
}

// An Error is a fault that the author of a file can mend.
type Error struct {
	At  Position
	Err error
}

func (e *Error) Error() string {
	if e.At == (Position{}) {
		return e.Err.Error()
	}
	return e.At.String() + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

const maxErrors = 100

// Errors collects the faults of a file, so that its author sees them all at once.
type Errors []*Error

// Addf records a fault, unless the list is full.
func (list *Errors) Addf(at Position, format string, args ...any) {
	if !list.Full() {
		*list = append(*list, &Error{At: at, Err: fmt.Errorf(format, args...)})
	}
}

// Full reports that further faults are dropped, so that costly advice can be skipped.
func (list Errors) Full() bool { return len(list) >= maxErrors }

// Err returns the faults in the order of their lines, or nil if there are none.
func (list Errors) Err() error {
	if len(list) == 0 {
		return nil
	}
	slices.SortStableFunc(list, func(a, b *Error) int { return cmp.Compare(a.At.Line, b.At.Line) })
	return list
}

// Error gives one line to each fault.
func (list Errors) Error() string {
	var lines []string
	for _, e := range list {
		lines = append(lines, e.Error())
	}
	if list.Full() {
		lines = append(lines, fmt.Sprintf("stopped after %d errors", maxErrors))
	}
	return strings.Join(lines, "\n")
}

func (list Errors) Unwrap() []error {
	errs := make([]error, len(list))
	for i, e := range list {
		errs[i] = e
	}
	return errs
}

// OneOf reports whether a word is among the choices, and else adds a fault that says what it is meant to be.
func (list *Errors) OneOf(what string, word Field[string], choices ...string) bool {
	ok := slices.Contains(choices, word.Value)
	if !ok && !list.Full() {
		list.Addf(word.At, "unknown %s %q: %s", what, word.Value, Suggest(word.Value, choices))
	}
	return ok
}

// Closest returns the one of known that word may be a misspelling of, or "".
func Closest(word string, known []string) string {
	const maxDistance, maxLength = 3, 64
	best, limit := "", min(maxDistance, len(word)/2)
	for _, name := range known {
		if max(len(word), len(name)) > maxLength {
			continue
		}
		if d := levenshtein.Distance(strings.ToLower(word), strings.ToLower(name), nil); d <= limit {
			best, limit = name, d-1
		}
	}
	return best
}

// Suggest returns the remedy for a word that is not among known: the likely spelling, or else the choices.
func Suggest(word string, known []string) string {
	const maxListed = 20
	if len(known) == 0 {
		return "none is defined"
	}
	switch best := Closest(word, known); {
	case best != "" && strings.EqualFold(best, word):
		return fmt.Sprintf("did you mean %q? (letter case matters)", best)
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	}
	var choices []string
	for _, name := range known[:min(len(known), maxListed)] {
		choices = append(choices, fmt.Sprintf("%q", name))
	}
	if len(known) > maxListed {
		choices = append(choices, "...")
	}
	return "use one of " + strings.Join(choices, ", ")
}
