// Package pin remembers each tool's definition, by the names of server and tool, and tells how a later one differs.
// Only the first definition seen, or one that a reviewer has accepted, counts as accepted.
// A row that was not written with the key is never believed, and does not make its tool new again.
package pin

import (
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// maxChanged is how many changed definitions of one tool are kept, the newest first.
const maxChanged = 8

// A State is what is known of one definition of a tool.
type State string

// The states. Only the first two are stored.
const (
	Accepted   State = "accepted"
	Changed    State = "changed"
	NewTool    State = "new tool"
	NewVersion State = "new version"
)

// A Table is the stored definitions, as one transaction sees them.
// Each row holds its definition sealed, under a MAC that also covers the other columns.
type Table struct {
	Tx  store.Tx
	Key *keys.Key
}

// A Version names one definition of one tool.
type Version struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	ID     string `json:"id"`
}

func (v Version) place(state State, seq, size int64) []byte {
	return fmt.Appendf(nil, "pin %q %q %q %q %d %d", v.Server, v.Tool, v.ID, state, seq, size)
}

// Version names a target's definition. Key order, white space and escapes do not change the id.
func (t Table) Version(target *call.Target) Version {
	digest := call.DigestOf([]byte("pin"), []byte(target.Server), []byte(target.Name), target.Meaning[:])
	return Version{target.Server, target.Name, t.Key.Blind(digest[:])}
}

const selectRows = "SELECT tool, digest, state, seq, size, sealed FROM pins WHERE server = $1"

// open returns no definition for a row that fails its MAC.
func (t Table) open(v Version, row store.Row) (State, []byte) {
	state := State(row.Text(2))
	if definition, err := t.Key.Unseal(row.Bytes(5), v.place(state, row.Int(3), row.Int(4))); err == nil {
		return state, definition
	}
	return "", nil
}

// get returns no definition for a row that is absent or fails its MAC.
func (t Table) get(v Version) ([]byte, error) {
	for row, err := range t.Tx.Query(selectRows+" AND tool = $2 AND digest = $3", v.Server, v.Tool, v.ID) {
		if err != nil {
			return nil, err
		}
		_, definition := t.open(v, row)
		return definition, nil
	}
	return nil, nil
}

func (v Version) size(definition []byte) int64 { return int64(len(v.Tool) + len(definition)) }

// Put stores a definition as of the audit event seq.
func (t Table) Put(v Version, state State, seq int64, definition []byte) error {
	size := v.size(definition)
	err := t.Tx.Exec(`INSERT INTO pins (server, tool, digest, state, seq, size, sealed) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (server, tool, digest) DO UPDATE SET state = $4, seq = $5, size = $6, sealed = $7`,
		v.Server, v.Tool, v.ID, string(state), seq, size, t.Key.Seal(definition, v.place(state, seq, size)))
	if err != nil || state != Changed {
		return err
	}
	return t.Tx.Exec(`DELETE FROM pins WHERE server = $1 AND tool = $2 AND state = 'changed' AND digest NOT IN
		(SELECT digest FROM pins WHERE server = $1 AND tool = $2 AND state = 'changed' ORDER BY seq DESC LIMIT $3)`, v.Server, v.Tool, int64(maxChanged))
}

// Accept makes v accepted as of the audit event seq. It fails if v is no longer remembered.
func (t Table) Accept(v Version, seq int64) error {
	definition, err := t.get(v)
	if err != nil {
		return err
	}
	if definition == nil {
		return fmt.Errorf("the tool %.100q of %s has changed again, so nothing was accepted: see `tollgate pins`", v.Tool, v.Server)
	}
	return t.Put(v, Accepted, seq, definition)
}

// pinned returns the definition of v's tool that was accepted last. It is absent if there is none.
func (t Table) pinned(v Version) (jsontree.Value, error) {
	ids, err := store.Texts(t.Tx, "SELECT digest FROM pins WHERE server = $1 AND tool = $2 AND state = 'accepted' ORDER BY seq DESC", v.Server, v.Tool)
	for _, v.ID = range ids {
		if definition, err := t.get(v); err != nil {
			return jsontree.Value{}, err
		} else if definition != nil {
			return parse(definition)
		}
	}
	return jsontree.Value{}, err
}

func parse(definition []byte) (jsontree.Value, error) {
	return jsontree.Outline(definition, jsontree.MaxDepth+1)
}
