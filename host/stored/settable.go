package stored

import (
	"slices"
	"strconv"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A member is a version as the set's row names it.
type member struct {
	Ref
	Digest string
}

// Revision returns what the set's row says of itself, which only [Table.Set] checks.
func Revision(tx store.Tx) (int64, error) {
	return store.Int(tx, "SELECT revision FROM policy_set ORDER BY revision DESC LIMIT 1")
}

func setPlace(revision int64) []byte { return []byte("policy set " + strconv.FormatInt(revision, 10)) }

func (t Table) members() (revision int64, members []member, err error) {
	for row, err := range t.Tx.Query("SELECT revision, sealed FROM policy_set ORDER BY revision DESC LIMIT 1") {
		if err != nil {
			return 0, nil, err
		}
		if revision = row.Int(0); !t.unseal(row.Bytes(1), setPlace(revision), &members) {
			return revision, nil, damaged("the list of those in force was edited in the database")
		}
		return revision, members, nil
	}
	ratified, err := store.Int(t.Tx, "SELECT count(*) FROM policy_versions WHERE state = 'ratified'")
	if ratified > 0 {
		err = damaged("the list of those in force was deleted from the database")
	}
	return 0, nil, err
}

// Set returns the versions that count. With ErrDamaged it gives the revision alone.
func (t Table) Set() (Set, error) {
	revision, members, err := t.members()
	if err == nil && revision < t.Floor {
		err = damaged("the database lacks a change that was noted outside it, as an older copy would")
	}
	set := Set{Revision: revision}
	if err != nil || len(members) == 0 {
		return set, err
	}
	rows, err := t.versions("state = 'ratified'")
	if err != nil {
		return set, err
	}
	for _, m := range members {
		v, err := m.among(rows)
		if err != nil {
			return Set{Revision: revision}, err
		}
		set.Versions = append(set.Versions, v)
	}
	return set, nil
}

func (m member) among(rows []*Version) (*Version, error) {
	i, found := slices.BinarySearchFunc(rows, &Version{Path: m.Path, Number: m.Number}, Compare)
	switch {
	case !found:
		return nil, damaged("%s was deleted from the database", m.Ref)
	case rows[i].State != Ratified || rows[i].Digest != m.Digest:
		return nil, damaged("%s was edited in the database", m.Ref)
	}
	return rows[i], nil
}

func membersOf(s Set) (members []member) {
	for _, v := range s.Versions {
		members = append(members, member{v.Ref(), v.Digest})
	}
	return members
}

// PutSet stores s as a new revision. That is the time, so that it is also newer than any that only another replica has noted.
// Only the rows of its members are left marked as ratified, so that Set does not read the whole history.
func (t Table) PutSet(s Set) error {
	marks := map[Ref]State{}
	for _, v := range s.Versions {
		marks[v.Ref()] = Ratified
	}
	for row, err := range t.Tx.Query("SELECT path, version FROM policy_versions WHERE state = 'ratified'") {
		if err != nil {
			return err
		}
		if ref := (Ref{row.Text(0), row.Int(1)}); marks[ref] == Ratified {
			delete(marks, ref)
		} else {
			marks[ref] = Superseded
		}
	}
	for ref, state := range marks {
		if err := t.Tx.Exec("UPDATE policy_versions SET state = $1 WHERE path = $2 AND version = $3", string(state), ref.Path, ref.Number); err != nil {
			return err
		}
	}
	if err := t.Tx.Exec("DELETE FROM policy_set"); err != nil {
		return err
	}
	revision := max(s.Revision+1, t.Floor+1, t.Now.UnixMicro())
	return t.Tx.Exec("INSERT INTO policy_set (revision, sealed) VALUES ($1, $2)", revision, t.Key.Seal(call.Marshal(membersOf(s)), setPlace(revision)))
}
