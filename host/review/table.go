package review

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// The most that one principal may have waiting.
const (
	MaxOpen      = 2000
	MaxOpenBytes = 256 << 20
)

// ErrDamaged is a row that fails its MAC.
var ErrDamaged = errors.New("it was changed in the database, and counts for nothing")

// A Table is the stored requests, as one transaction sees them.
// Each row holds its request sealed, under a MAC that also covers the columns that are there for queries.
type Table struct {
	Tx  store.Tx
	Key *keys.Key
}

var lenient = jsontext.AllowInvalidUTF8(true)

func place(id, digest, principal, state string, binding, size, seq, expires int64) []byte {
	return fmt.Appendf(nil, "request %q %q %q %q %d %d %d %d", id, digest, principal, state, binding, size, seq, expires)
}

// Get returns a request without its arguments, or nil if there is none.
func (t Table) Get(id string) (*Request, error) {
	for row, err := range t.Tx.Query("SELECT digest, principal, state, binding, size, seq, expires, sealed FROM requests WHERE id = $1", id) {
		if err != nil {
			return nil, err
		}
		r := &Request{Binding: row.Int(3) == 1, size: row.Int(4), Seq: row.Int(5)}
		plain, err := t.Key.Unseal(row.Bytes(7), place(id, row.Text(0), row.Text(1), row.Text(2), row.Int(3), r.size, r.Seq, row.Int(6)))
		if err != nil {
			return nil, fmt.Errorf("request %q: %w", id, ErrDamaged)
		}
		return r, json.Unmarshal(plain, r, lenient)
	}
	return nil, nil
}

// Add stores a new request with its arguments.
func (t Table) Add(r *Request) error {
	if err := t.Put(r); err != nil || r.Arguments == nil {
		return err
	}
	if r.PreviewDigest != "" {
		if err := t.putPayload(r.ID, previewPayload, r.Preview); err != nil {
			return err
		}
	}
	return t.putPayload(r.ID, argumentsPayload, r.Arguments)
}

// Put stores r. Once r is over, that erases its arguments and the reasons that may quote them.
func (t Table) Put(r *Request) error {
	bare := *r
	bare.Arguments, bare.Preview = nil, nil
	if !r.Open() {
		bare.Demands, bare.Guidance = terms(r.Demands), call.Guidance{}
		if err := t.Tx.Exec("DELETE FROM payloads WHERE request = $1", r.ID); err != nil {
			return err
		}
	}
	if r.archived() {
		if err := t.eraseOutcome(r.ID); err != nil {
			return err
		}
	}
	var binding int64
	if r.Binding {
		binding = 1
	}
	state, expires := string(r.State), r.Expires.UnixMicro()
	sealed := t.Key.Seal(call.Marshal(bare), place(r.ID, r.Digest, r.Principal, state, binding, r.size, r.Seq, expires))
	return t.Tx.Exec(`INSERT INTO requests (id, digest, principal, state, binding, size, seq, expires, sealed, number, asked)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET state = $4, binding = $5, seq = $7, expires = $8, sealed = $9`,
		r.ID, r.Digest, r.Principal, state, binding, r.size, r.Seq, expires, sealed, r.Number, int64(len(r.Demands)))
}

// Delete removes all that is kept of a request.
func (t Table) Delete(id string) error {
	if err := t.Tx.Exec("DELETE FROM payloads WHERE request = $1", id); err != nil {
		return err
	}
	if err := t.eraseOutcome(id); err != nil {
		return err
	}
	return t.Tx.Exec("DELETE FROM requests WHERE id = $1", id)
}

// Find returns the id of the one request whose id begins with prefix.
func (t Table) Find(prefix string) (string, error) {
	ids, err := store.Texts(t.Tx, "SELECT id FROM requests WHERE id >= $1 AND id < $1 || '~' LIMIT 2", prefix)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0 || prefix == "":
		return "", fmt.Errorf("%w as %q: it may have expired; `tollgate pending` lists those that wait", ErrNotFound, prefix)
	case len(ids) > 1:
		return "", ambiguous("request", prefix)
	}
	return ids[0], nil
}

// Binding returns the id of the request that binds calls with this digest, or "".
func (t Table) Binding(digest string) (string, error) {
	return first(store.Texts(t.Tx, "SELECT id FROM requests WHERE digest = $1 AND binding = 1", digest))
}

func first(ids []string, err error) (string, error) {
	if len(ids) == 0 {
		return "", err
	}
	return ids[0], nil
}

// RanAt returns when a call with this digest last ran or may have, if that was within the hour.
func (t Table) RanAt(digest string, now time.Time) (time.Time, error) {
	id, err := first(store.Texts(t.Tx, `SELECT id FROM requests
		WHERE digest = $1 AND state IN ('executed', 'failed', 'unknown_outcome', 'reconciled') ORDER BY number DESC LIMIT 1`, digest))
	if id == "" {
		return time.Time{}, err
	}
	r, _ := t.Get(id) // a damaged one tells nothing
	if r != nil && now.Sub(r.Ended) <= time.Hour && (r.Reconciliation == nil || r.Reconciliation.Executed) {
		return r.Ended, nil
	}
	return time.Time{}, nil
}

// Pending returns the ids of the requests that wait for a person, oldest first.
func (t Table) Pending(now time.Time) ([]string, error) {
	return store.Texts(t.Tx, "SELECT id FROM requests WHERE state = 'pending' AND expires > $1 ORDER BY number", now.UnixMicro())
}

// Due returns the ids of some of the requests whose state has run out: few enough for one short transaction.
func (t Table) Due(now time.Time) ([]string, error) {
	return store.Texts(t.Tx, "SELECT id FROM requests WHERE expires <= $1 ORDER BY expires LIMIT 64", now.UnixMicro())
}

// HasRoom reports whether r's principal may open it.
func (t Table) HasRoom(r *Request) (bool, error) {
	for row, err := range t.Tx.Query(`SELECT count(*), CAST(coalesce(sum(size), 0) AS BIGINT) FROM requests
		WHERE principal = $1 AND state IN ('pending', 'approved')`, r.Principal) {
		return err == nil && row.Int(0) < MaxOpen && row.Int(1)+r.size <= MaxOpenBytes, err
	}
	return false, nil
}

// A Change says that a request last changed with the event Seq.
type Change struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	Seq   int64  `json:"seq"`
}

// Changes returns the requests that changed after the event seq, in order.
func (t Table) Changes(seq int64) (changes []Change, err error) {
	for row, err := range t.Tx.Query("SELECT id, state, seq FROM requests WHERE seq > $1 ORDER BY seq", seq) {
		if err != nil {
			return nil, err
		}
		changes = append(changes, Change{row.Text(0), State(row.Text(1)), row.Int(2)})
	}
	return changes, nil
}

// LastChange returns the Seq of the newest change.
func (t Table) LastChange() (int64, error) {
	return store.Int(t.Tx, "SELECT seq FROM requests ORDER BY seq DESC LIMIT 1")
}
