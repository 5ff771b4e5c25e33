package epoch

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Table is the spans and pointers within one transaction.
type Table struct{ Tx store.Tx }

// Get returns a span, or a Refusal if there is none.
func (t Table) Get(kind Kind, id string) (*Span, error) {
	if isID(id) { // else it may not be fit for a query
		for row, err := range t.Tx.Query("SELECT body FROM spans WHERE kind = $1 AND id = $2", string(kind), id) {
			if err != nil {
				return nil, err
			}
			return decode(kind, row.Bytes(0))
		}
	}
	return nil, refusef("there is no %s %.130q: list them, or create it first", kind, id)
}

func decode(kind Kind, body []byte) (*Span, error) {
	s := &Span{Kind: kind}
	if err := json.Unmarshal(body, s); err != nil {
		return nil, fmt.Errorf("a stored %s cannot be read, so the database was edited: restore it from a backup (%w)", kind, err)
	}
	return s, nil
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
	return t.Tx.Exec(`INSERT INTO spans (kind, id, state, number, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (kind, id) DO UPDATE SET state = $3, body = $5`, string(s.Kind), s.ID, string(s.State), seq, call.Marshal(s))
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
	for row, err := range t.Tx.Query("SELECT body FROM spans WHERE kind = $1 ORDER BY number DESC", string(kind)) {
		if err != nil {
			return nil, err
		}
		s, err := decode(kind, row.Bytes(0))
		if err != nil {
			return nil, err
		}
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

// Pointers returns where each principal is that is anywhere. A span that is gone counts as closed.
func (t Table) Pointers() (map[string]Pointers, error) {
	all := map[string]Pointers{}
	for row, err := range t.Tx.Query(`SELECT p.principal, p.kind, p.id, COALESCE(s.state, '')
		FROM pointers p LEFT JOIN spans s ON s.kind = p.kind AND s.id = p.id`) {
		if err != nil {
			return nil, err
		}
		principal, kind := row.Text(0), Kind(row.Text(1))
		p := all[principal]
		if *p.At(kind) = row.Text(2); State(row.Text(3)) != Active && p.Closed != Epoch {
			p.Closed = kind
		}
		all[principal] = p
	}
	return all, nil
}
