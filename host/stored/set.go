package stored

import (
	"cmp"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// A Set is the ratified versions that are, or will be, the newest of their path to have begun. It does not change.
type Set struct {
	// Revision rises with each change, and is 0 before the first.
	Revision int64
	// Versions are in order of path and number.
	Versions []*Version
}

// Compare orders versions by path, and then by number.
func Compare(a, b *Version) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Number, b.Number))
}

// of returns the versions of one path.
func (s Set) of(path string) []*Version {
	from, _ := slices.BinarySearchFunc(s.Versions, &Version{Path: path}, Compare)
	to := from
	for to < len(s.Versions) && s.Versions[to].Path == path {
		to++
	}
	return s.Versions[from:to]
}

// Newest returns the version that a change to path would supersede, or nil.
func (s Set) Newest(path string) *Version {
	if all := s.of(path); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// Standing returns the versions of a path that hold at a time, or will after it.
func (s Set) Standing(path string, at time.Time) []*Version {
	return slices.DeleteFunc(slices.Clone(s.of(path)), func(v *Version) bool {
		state := s.State(v, at)
		return state != Active && state != Scheduled
	})
}

// State returns where v stands at a time. A version holds until a later one begins, and none comes back when that expires.
func (s Set) State(v *Version, at time.Time) State {
	all := s.of(v.Path)
	switch {
	case v.State != Ratified:
		return v.State
	case v.Retires:
		return Retired
	case !slices.ContainsFunc(all, func(member *Version) bool { return member.Digest == v.Digest }),
		slices.ContainsFunc(all, func(later *Version) bool { return later.Number > v.Number && !at.Before(later.ActiveFrom) }):
		return Superseded
	case at.Before(v.ActiveFrom):
		return Scheduled
	case !v.ExpiresAt.IsZero() && !at.Before(v.ExpiresAt):
		return Expired
	}
	return Active
}

// InForce returns the versions that are active at a time, and for how long that stays so.
func (s Set) InForce(at time.Time) (active []*Version, edition call.Edition) {
	edition.Revision = s.Revision
	for _, v := range s.Versions {
		if s.State(v, at) == Active {
			active = append(active, v)
		}
		for _, edge := range []time.Time{v.ActiveFrom, v.ExpiresAt} {
			if micro := edge.UnixMicro(); at.Before(edge) {
				edition.Until = min(cmp.Or(edition.Until, micro), micro)
			} else if !edge.IsZero() {
				edition.From = max(edition.From, micro)
			}
		}
	}
	return active, edition
}

// With returns the set as it is once v is ratified at a time.
func (s Set) With(v *Version, at time.Time) Set {
	ratified := *v
	ratified.State = Ratified
	all := Set{s.Revision, append(slices.Clone(s.Versions), &ratified)}
	slices.SortFunc(all.Versions, Compare)
	return Set{s.Revision, slices.DeleteFunc(slices.Clone(all.Versions), func(other *Version) bool {
		return other.Retires || all.State(other, at) == Superseded
	})}
}
