package stored

import (
	"errors"
	"slices"
)

// Salvage returns what is intact of a damaged set, and the names of the versions that are not.
// If the set's own row is lost or old, it is made anew from all that was ever ratified: by a row's seal, or as logged says.
// So no edit of the database brings back a version unless it also removes every trace of the one after it.
func (t Table) Salvage(logged []Ref) (set Set, lost []string, err error) {
	revision, members, err := t.members()
	anew := errors.Is(err, ErrDamaged) || err == nil && revision < t.Floor
	if anew {
		revision = 0
		members, err = t.everRatified(logged)
	}
	if err != nil {
		return Set{}, nil, err
	}
	set.Revision = revision
	for i, m := range members {
		v, err := t.intact(m)
		switch {
		case err == nil:
			set = set.With(v, t.Now)
		case !errors.Is(err, ErrDamaged):
			return Set{}, nil, err
		case !anew:
			lost = append(lost, m.String())
		default:
			set.Versions = slices.DeleteFunc(set.Versions, func(earlier *Version) bool { return earlier.Path == m.Path })
			if i+1 == len(members) || members[i+1].Path != m.Path {
				lost = append(lost, m.String())
			}
		}
	}
	return set, lost, nil
}

// everRatified returns members in order. One that has no sound row has no digest.
func (t Table) everRatified(logged []Ref) ([]member, error) {
	rows, err := t.versions("version > 0")
	if err != nil {
		return nil, err
	}
	all := slices.DeleteFunc(rows, func(v *Version) bool { return v.State != Ratified })
	for _, ref := range logged {
		all = append(all, &Version{Path: ref.Path, Number: ref.Number})
	}
	slices.SortStableFunc(all, Compare)
	return membersOf(Set{Versions: slices.CompactFunc(all, func(a, b *Version) bool { return a.Ref() == b.Ref() })}), nil
}

func (t Table) intact(m member) (*Version, error) {
	rows, err := t.versions("path = $1 AND version = $2", m.Path, m.Number)
	if err != nil {
		return nil, err
	}
	v, err := m.among(rows)
	if err == nil {
		_, err = t.Source(v)
	}
	return v, err
}
