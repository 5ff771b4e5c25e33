package review

import (
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// Payloads may be large, so they are sealed once and kept apart from the row that changes.
const (
	argumentsPayload = "arguments"
	previewPayload   = "preview"
	resultPayload    = "result"
	errorPayload     = "error"
)

// The most answers that are kept for one principal. The oldest make way.
const (
	MaxAnswers     = 2000
	maxAnswerBytes = 256 << 20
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

// LoadArguments fills in the arguments and the preview of a request that is open.
func (t Table) LoadArguments(r *Request) (err error) {
	if !r.Open() || len(r.Demands) == 0 {
		return nil
	}
	if r.Arguments, err = t.payload(r.ID, argumentsPayload); err == nil {
		r.Preview, err = t.payload(r.ID, previewPayload)
	}
	if err == nil && (r.Arguments == nil || r.Preview == nil && r.PreviewDigest != "") {
		return fmt.Errorf("request %q: %w", r.ID, ErrDamaged)
	}
	return err
}

// PutAnswer keeps the answer to a request's call.
func (t Table) PutAnswer(r *Request, a call.Answer) error {
	size := int64(len(a.JSON))
	for {
		var count, bytes int64
		for row, err := range t.Tx.Query("SELECT count(*), CAST(coalesce(sum(size), 0) AS BIGINT) FROM answers WHERE principal = $1", r.Principal) {
			if err != nil {
				return err
			}
			count, bytes = row.Int(0), row.Int(1)
		}
		if count == 0 || count < MaxAnswers && bytes+size <= maxAnswerBytes {
			break
		}
		if err := t.Tx.Exec("DELETE FROM answers WHERE request = (SELECT request FROM answers WHERE principal = $1 ORDER BY seq LIMIT 1)", r.Principal); err != nil {
			return err
		}
	}
	kind := resultPayload
	if a.Error {
		kind = errorPayload
	}
	return t.Tx.Exec("INSERT INTO answers (request, principal, seq, size, kind, sealed) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
		r.ID, r.Principal, r.Seq, size, kind, t.Key.Seal(a.JSON, payloadPlace(r.ID, "answer "+kind)))
}

// Answer returns what PutAnswer kept, or nil.
func (t Table) Answer(r *Request, now time.Time) (*call.Answer, error) {
	for row, err := range t.Tx.Query("SELECT kind, sealed FROM answers WHERE request = $1", r.ID) {
		if err != nil {
			return nil, err
		}
		plain, err := t.Key.Unseal(row.Bytes(1), payloadPlace(r.ID, "answer "+row.Text(0)))
		if err == nil && now.Before(r.Ended.Add(outcomeLife)) {
			return &call.Answer{JSON: plain, Error: row.Text(0) == errorPayload}, nil
		}
	}
	return nil, nil
}

// Keyed returns the id of the request that a blinded idempotency key stands for, or "".
func (t Table) Keyed(key string) (string, error) {
	return first(store.Texts(t.Tx, "SELECT request FROM idempotency_keys WHERE id = $1", key))
}

// PutKey makes a blinded idempotency key stand for a request.
func (t Table) PutKey(key, id string) error {
	return t.Tx.Exec("INSERT INTO idempotency_keys (id, request) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET request = $2", key, id)
}

func (t Table) eraseOutcome(id string) error {
	if err := t.Tx.Exec("DELETE FROM answers WHERE request = $1", id); err != nil {
		return err
	}
	return t.Tx.Exec("DELETE FROM idempotency_keys WHERE request = $1", id)
}
