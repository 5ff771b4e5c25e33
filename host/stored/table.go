package stored

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Table is the stored policies within one transaction.
type Table struct {
	Tx  store.Tx
	Key *keys.Key
	// Floor is the newest revision that was noted outside the database before the transaction began.
	Floor int64
	Now   time.Time
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w, since %s: restore the newest database, or run `tollgate policy recover` on the gateway's machine", ErrDamaged, fmt.Sprintf(format, args...))
}

func (t Table) unseal(sealed, place []byte, into any) bool {
	plain, err := t.Key.Unseal(sealed, place)
	return err == nil && json.Unmarshal(plain, into) == nil
}

func versionPlace(r Ref) []byte { return []byte("policy " + r.String()) }

// versions returns the rows that a condition picks, in order. One that was not written with the key is Damaged.
func (t Table) versions(condition string, args ...any) (all []*Version, err error) {
	for row, err := range t.Tx.Query("SELECT path, version, sealed FROM policy_versions WHERE "+condition, args...) {
		if err != nil {
			return nil, err
		}
		v, ref := new(Version), Ref{row.Text(0), row.Int(1)}
		if !t.unseal(row.Bytes(2), versionPlace(ref), v) {
			v = &Version{Name: ref.String(), Path: ref.Path, Number: ref.Number, State: Damaged}
		}
		all = append(all, v)
	}
	slices.SortFunc(all, Compare)
	return all, nil
}

// Get returns one version.
func (t Table) Get(r Ref) (*Version, error) {
	found, err := t.versions("path = $1 AND version = $2", r.Path, r.Number)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%w as %s: `tollgate policy list --status all` has those that there are", ErrNotFound, r)
	}
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// Latest returns the number of the last version that was proposed for a path, or 0.
func (t Table) Latest(path string) (int64, error) {
	return store.Int(t.Tx, "SELECT version FROM policy_versions WHERE path = $1 ORDER BY version DESC LIMIT 1", path)
}

// History returns every version of a path, oldest first.
func (t Table) History(path string) ([]*Version, error) { return t.versions("path = $1", path) }

// InState returns the versions that are in one of the stored states, or are Damaged and claim to be.
func (t Table) InState(state State) ([]*Version, error) {
	all, err := t.versions("state = $1", string(state))
	return slices.DeleteFunc(all, func(v *Version) bool { return v.State != state && v.State != Damaged }), err
}

// Put stores v, and erases the modules of a proposal that came to nothing.
func (t Table) Put(v *Version) error {
	err := t.Tx.Exec("INSERT INTO policy_versions (path, version, state, sealed) VALUES ($1, $2, $3, $4) "+
		"ON CONFLICT (path, version) DO UPDATE SET state = excluded.state, sealed = excluded.sealed",
		v.Path, v.Number, string(v.State), t.Key.Seal(call.Marshal(v), versionPlace(v.Ref())))
	if err == nil && v.Closing != nil {
		err = t.Tx.Exec("DELETE FROM policy_modules WHERE path = $1 AND version = $2", v.Path, v.Number)
	}
	return err
}

// ModuleOf describes the bytes of m.
func ModuleOf(m config.Module) Module {
	return Module{m.Name, call.Digest(sha256.Sum256(m.Binary)).String(), len(m.Binary)}
}

// PutModule stores one of v's modules.
func (t Table) PutModule(v *Version, m config.Module) error {
	return t.Tx.Exec("INSERT INTO policy_modules (path, version, name, body, signatures) VALUES ($1, $2, $3, $4, $5) "+
		"ON CONFLICT (path, version, name) DO UPDATE SET body = excluded.body, signatures = excluded.signatures",
		v.Path, v.Number, m.Name, m.Binary, m.Signatures)
}

// Source returns v with its modules, each checked against the digest that v has of it.
func (t Table) Source(v *Version) (config.Source, error) {
	source := config.Source{Name: v.Name, Text: v.Text, Ratified: v.State == Ratified}
	for _, wanted := range v.Modules {
		m := config.Module{Name: wanted.Name}
		for row, err := range t.Tx.Query("SELECT body, signatures FROM policy_modules WHERE path = $1 AND version = $2 AND name = $3", v.Path, v.Number, m.Name) {
			if err != nil {
				return source, err
			}
			m.Binary, m.Signatures = bytes.Clone(row.Bytes(0)), row.Text(1)
		}
		if ModuleOf(m) != wanted {
			return source, damaged("the module %s of %s was edited or deleted in the database", m.Name, v.Name)
		}
		source.Modules = append(source.Modules, m)
	}
	return source, nil
}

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
