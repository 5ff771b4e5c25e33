package govern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// Shown is a version with all that a reviewer reads of it.
type Shown struct {
	stored.Version
	// Diff is the change from the version that it supersedes, with a line for each module.
	Diff string `json:"diff"`
	// Needs are the demands that a proposal has yet to meet.
	Needs []review.Demand `json:"needs,omitempty"`
}

// Show returns the version that PATH@VERSION names. PATH alone names its active version, or else its last.
func (d Desk) Show(name string) (Shown, error) {
	return d.show(func(t stored.Table, set stored.Set) (*stored.Version, error) { return t.Find(set, name) })
}

// Proposal is Show for the proposal that waits at a path.
func (d Desk) Proposal(name string) (Shown, error) {
	return d.show(func(t stored.Table, _ stored.Set) (*stored.Version, error) { return t.Proposal(name) })
}

func (d Desk) show(find func(stored.Table, stored.Set) (*stored.Version, error)) (shown Shown, err error) {
	err = d.read(func(t stored.Table, set stored.Set) error {
		v, err := find(t, set)
		if err != nil {
			return err
		}
		old := &stored.Version{Name: "nothing"}
		if v.Supersedes != "" {
			if old, err = t.Find(set, v.Supersedes); err != nil {
				old = &stored.Version{Name: v.Supersedes + ", which is gone"}
			}
		}
		shown = Shown{Version: *v, Diff: difference(old, v)}
		if shown.State = set.State(v, t.Now); v.State == stored.Proposed {
			shown.Needs = d.ballot(t, v, set).Unmet()
		}
		return nil
	})
	return shown, err
}

func difference(before, after *stored.Version) string {
	whole := func(v *stored.Version) []byte {
		var text []byte
		for _, m := range v.Modules {
			text = fmt.Appendf(text, "module %s: %d bytes, SHA-256 %s\n", m.Name, m.Size, m.SHA256)
		}
		if v.Text != "" {
			text = append(text, strings.TrimSuffix(v.Text, "\n")+"\n"...)
		}
		return text
	}
	_, unified, _ := strings.Cut(string(diff.Diff(before.Name, whole(before), after.Name, whole(after))), "\n")
	return unified
}

// A Filter picks from the current versions: those that are ratified and not superseded, and the proposals.
type Filter struct {
	// Prefix is compared with the start of the path, as plain text.
	Prefix string `json:"prefix,omitzero"`
	// Status is "active", which is the default, "proposed" or "all".
	Status string `json:"status,omitzero"`
}

// List returns versions in order of path, without their text.
func (d Desk) List(f Filter) (listed []stored.Version, err error) {
	status := cmp.Or(f.Status, string(stored.Active))
	if !slices.Contains([]string{"active", "proposed", "all"}, status) {
		return nil, invalid("%.40q is not a status: give active, proposed or all", f.Status)
	}
	err = d.read(func(t stored.Table, set stored.Set) error {
		open, err := t.InState(stored.Proposed)
		for _, v := range slices.SortedFunc(slices.Values(slices.Concat(set.Versions, open)), stored.Compare) {
			s := summary(t, set, v)
			if strings.HasPrefix(v.Path, strings.TrimPrefix(f.Prefix, "/")) && (status == "all" && s.State != stored.Superseded || status == string(s.State)) {
				listed = append(listed, s)
			}
		}
		return err
	})
	return listed, err
}

// History returns every version of a path, oldest first, without their text.
func (d Desk) History(path string) (history []stored.Version, err error) {
	if path, err = stored.ParsePath(path); err != nil {
		return nil, err
	}
	err = d.read(func(t stored.Table, set stored.Set) error {
		all, err := t.History(path)
		if err == nil && len(all) == 0 {
			return fmt.Errorf("%w as %s: `tollgate policy list --status all` has those that there are", stored.ErrNotFound, path)
		}
		for _, v := range all {
			history = append(history, summary(t, set, v))
		}
		return err
	})
	return history, err
}

func summary(t stored.Table, set stored.Set, v *stored.Version) stored.Version {
	s := *v
	s.State, s.Text = set.State(v, t.Now), ""
	return s
}
