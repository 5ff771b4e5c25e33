package epoch

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Table is the spans and pointers within one transaction. A span's row is sealed, since its text may be a call's arguments.
type Table struct {
	Tx  store.Tx
	Key *keys.Key
}

// Get returns a span, or a Refusal if there is none.
func (t Table) Get(kind Kind, id string) (*Span, error) {
	if isID(id) { // else it may not be fit for a query
		for row, err := range t.Tx.Query("SELECT sealed FROM spans WHERE kind = $1 AND id = $2", string(kind), id) {
			if err != nil {
				return nil, err
			}
			return t.open(kind, id, row.Bytes(0)), nil
		}
	}
	return nil, refusef("there is no %s %.130q: create it first, or see `tollgate %[1]s list`", kind, id)
}

func place(kind Kind, id string) []byte { return []byte(string(kind) + " " + id) }

func (t Table) open(kind Kind, id string, sealed []byte) *Span {
	s := &Span{Kind: kind}
	if plain, err := t.Key.Unseal(sealed, place(kind, id)); err != nil || json.Unmarshal(plain, s) != nil {
		return &Span{Kind: kind, ID: id, State: Damaged}
	}
	return s
}

// CheckRoom refuses a new span whose id is taken, or that would be one too many.
func (t Table) CheckRoom(s *Span) error {
	if taken, err := store.Int(t.Tx, "SELECT 1 FROM spans WHERE kind = $1 AND id = $2", string(s.Kind), s.ID); err != nil {
		return err
	} else if taken > 0 {
		return refusef("there is already an %s %q: choose another id", s.Kind, s.ID)
	}
	active, err := store.Int(t.Tx, "SELECT count(*) FROM spans WHERE kind = $1 AND state = $2", string(s.Kind), string(Active))
	if active >= MaxActive {
		return refusef("%d %ss are active, which is the limit: seal or end some first", active, s.Kind)
	}
	return err
}

// Put stores a span, as the event seq leaves it.
func (t Table) Put(s *Span, seq int64) error {
	return t.Tx.Exec(`INSERT INTO spans (kind, id, state, number, sealed) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (kind, id) DO UPDATE SET state = $3, sealed = $5`, string(s.Kind), s.ID, string(s.State), seq, t.Key.Seal(call.Marshal(s), place(s.Kind, s.ID)))
}

// List returns the newest spans of a kind, oldest first: at most last of them unless that is 0, and only the agent's unless that is empty.
func (t Table) List(kind Kind, agent string, last int) (spans []*Span, err error) {
	everyone, err := t.Pointers()
	if err != nil {
		return nil, err
	}
	inside := map[string][]string{}
	for principal, p := range everyone {
		inside[*p.At(kind)] = append(inside[*p.At(kind)], principal)
	}
	for row, err := range t.Tx.Query("SELECT id, sealed FROM spans WHERE kind = $1 ORDER BY number DESC", string(kind)) {
		if err != nil {
			return nil, err
		}
		s := t.open(kind, row.Text(0), row.Bytes(1))
		if agent != "" && s.AgentID != agent {
			continue
		}
		s.EnteredBy = slices.Sorted(slices.Values(inside[s.ID]))
		if spans = append(spans, s); len(spans) == last {
			break
		}
	}
	slices.Reverse(spans)
	return spans, nil
}

// Point moves one of a principal's pointers. With no id it leaves the span.
func (t Table) Point(principal string, kind Kind, id string) error {
	if id == "" {
		return t.Tx.Exec("DELETE FROM pointers WHERE principal = $1 AND kind = $2", principal, string(kind))
	}
	return t.Tx.Exec("INSERT INTO pointers (principal, kind, id) VALUES ($1, $2, $3) ON CONFLICT (principal, kind) DO UPDATE SET id = $3",
		principal, string(kind), id)
}

// Pointers returns where each principal is that is anywhere. A span that is gone or damaged counts as closed.
func (t Table) Pointers() (map[string]Pointers, error) {
	all := map[string]Pointers{}
	for row, err := range t.Tx.Query(`SELECT p.principal, p.kind, p.id, COALESCE(s.sealed, $1)
		FROM pointers p LEFT JOIN spans s ON s.kind = p.kind AND s.id = p.id`, []byte("gone")) {
		if err != nil {
			return nil, err
		}
		principal, kind := row.Text(0), Kind(row.Text(1))
		p := all[principal]
		if *p.At(kind) = row.Text(2); t.open(kind, row.Text(2), row.Bytes(3)).State != Active && p.Closed != Epoch {
			p.Closed = kind
		}
		all[principal] = p
	}
	return all, nil
}
