package review

import (
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// Payloads may be large, so they are sealed once and kept apart from the row that changes.
const (
	argumentsPayload = "arguments"
	resultPayload    = "result"
	errorPayload     = "error"
)

func payloadPlace(id, kind string) []byte { return fmt.Appendf(nil, "payload %q %q", id, kind) }

func (t Table) putPayload(id, kind string, plain []byte) error {
	return t.Tx.Exec("INSERT INTO payloads (request, kind, sealed) VALUES ($1, $2, $3)", id, kind, t.Key.Seal(plain, payloadPlace(id, kind)))
}

// payload returns nil for one that is absent or fails its MAC.
func (t Table) payload(id, kind string) ([]byte, error) {
	for row, err := range t.Tx.Query("SELECT sealed FROM payloads WHERE request = $1 AND kind = $2", id, kind) {
		if err != nil {
			return nil, err
		}
		if plain, err := t.Key.Unseal(row.Bytes(0), payloadPlace(id, kind)); err == nil {
			return plain, nil
		}
	}
	return nil, nil
}

// LoadArguments fills in the arguments of a request that is open.
func (t Table) LoadArguments(r *Request) (err error) {
	if r.Arguments, err = t.payload(r.ID, argumentsPayload); err == nil && r.Arguments == nil && r.Open() {
		return fmt.Errorf("request %q: %w", r.ID, ErrDamaged)
	}
	return err
}

// PutAnswer keeps the answer to a request's call, for those who joined it.
func (t Table) PutAnswer(id string, a call.Answer) error {
	if a.Error {
		return t.putPayload(id, errorPayload, a.JSON)
	}
	return t.putPayload(id, resultPayload, a.JSON)
}

// Answer returns what PutAnswer kept, or nil.
func (t Table) Answer(id string) (*call.Answer, error) {
	for _, kind := range []string{resultPayload, errorPayload} {
		plain, err := t.payload(id, kind)
		if err != nil {
			return nil, err
		}
		if plain != nil {
			return &call.Answer{JSON: plain, Error: kind == errorPayload}, nil
		}
	}
	return nil, nil
}
