package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// What a reviewer names may be named by the start of its id. These are the errors of one that is not there.
var (
	ErrNotFound    = errors.New("no such request")
	ErrNoSuchMark  = errors.New("there is no such mark")
	ErrNoSuchGrant = errors.New("there is no such grant")
	ErrAmbiguous   = errors.New("the id is ambiguous")
)

// FindMark returns the one whose id begins with prefix.
func FindMark(marks []Mark, prefix string) (Mark, error) {
	return find("mark", ErrNoSuchMark, marks, prefix, func(m Mark) string { return m.ID })
}

// FindGrant returns the one whose id begins with prefix.
func FindGrant(grants []Grant, prefix string) (Grant, error) {
	return find("grant", ErrNoSuchGrant, grants, prefix, func(g Grant) string { return g.ID })
}

func find[T any](kind string, missing error, all []T, prefix string, id func(T) string) (none T, err error) {
	switch named := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !strings.HasPrefix(id(item), prefix) }); {
	case len(named) == 0 || prefix == "":
		return none, fmt.Errorf("%w as %.100q: it may have ended; `tollgate %ss` lists those in force", missing, prefix, kind)
	case len(named) > 1:
		return none, ambiguous(kind, prefix)
	default:
		return named[0], nil
	}
}

func ambiguous(kind, prefix string) error {
	return fmt.Errorf("%w, since more than one %s begins with %q: give more of it", ErrAmbiguous, kind, prefix)
}
