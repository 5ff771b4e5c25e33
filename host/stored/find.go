package stored

import (
	"fmt"
	"slices"
)

// Find returns the version that PATH@VERSION names. PATH alone names its active version, or else its last.
func (t Table) Find(set Set, name string) (*Version, error) {
	ref, err := ParseRef(name)
	if err != nil {
		return nil, err
	}
	standing := set.Standing(ref.Path, t.Now)
	if i := slices.IndexFunc(standing, func(v *Version) bool { return set.State(v, t.Now) == Active }); i >= 0 && ref.Number == 0 {
		return standing[i], nil
	}
	return t.orLatest(ref)
}

// Proposal returns the proposal that PATH or PATH@VERSION names. A path has at most one, which is its last version.
func (t Table) Proposal(name string) (*Version, error) {
	ref, err := ParseRef(name)
	if err != nil {
		return nil, err
	}
	v, err := t.orLatest(ref)
	if err == nil && v.State != Proposed {
		return nil, fmt.Errorf("%w: %s is %s, and no longer a proposal", ErrConflict, v.Name, v.State)
	}
	return v, err
}

func (t Table) orLatest(ref Ref) (_ *Version, err error) {
	if ref.Number == 0 {
		if ref.Number, err = t.Latest(ref.Path); err != nil {
			return nil, err
		}
	}
	return t.Get(ref)
}
