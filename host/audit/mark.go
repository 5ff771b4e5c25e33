package audit

import (
	"bytes"
	"crypto/hmac"
	"errors"
	"fmt"
	"math"

	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

var errIndex = errors.New("the log's index is damaged: run `tollgate audit verify`")

// A mark is a place from which the log can be followed without the events before it. One is stored, with an HMAC,
// at the end of each block, and where pruning has stopped.
type mark struct {
	Head
	secret *keys.Secret
	tree   []byte
	blockIndex
}

func (m *mark) seal() []byte {
	mac := m.secret.MAC("mark")
	fmt.Fprintf(mac, "%d %d %d %s%s", m.Seq, m.earliest, m.latest, m.MAC[:], m.tree)
	return mac.Sum(nil)
}

func (m *mark) put(tx store.Tx) error {
	return tx.Exec(`INSERT INTO audit_marks (seq, mac, secret, tree, earliest, latest, seal) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (seq) DO UPDATE SET mac = $2, secret = $3, tree = $4, earliest = $5, latest = $6, seal = $7`,
		m.Seq, m.MAC[:], m.secret.ID, m.tree, m.earliest, m.latest, m.seal())
}

var (
	insertTerms = "INSERT INTO audit_terms (id, hashes) VALUES " + placeholders(len(fields), 2) + " ON CONFLICT (id) DO UPDATE SET hashes = excluded.hashes"
	selectTerms = "SELECT hashes FROM audit_terms WHERE id IN " + placeholders(1, len(fields)) + " ORDER BY id"
)

// putBlock stores a mark that ends a block, and that block's index.
func (m *mark) putBlock(tx store.Tx) error {
	var columns []any
	for field, hashes := range m.terms {
		columns = append(columns, termsID(field, m.Seq/blockSize-1), append([]byte{}, hashes...))
	}
	if err := tx.Exec(insertTerms, columns...); err != nil {
		return err
	}
	return m.put(tx)
}

// isStored reports whether the database has what putBlock would store.
func (m *mark) isStored(tx store.Tx, key *keys.Key) (bool, error) {
	stored, err := getMark(tx, key, m.Seq)
	if stored == nil || !hmac.Equal(stored.seal(), m.seal()) {
		return false, err
	}
	var ids []any
	for field := range fields {
		ids = append(ids, termsID(field, m.Seq/blockSize-1))
	}
	field := 0
	for row, err := range tx.Query(selectTerms, ids...) {
		if err != nil || !bytes.Equal(row.Bytes(0), m.terms[field]) {
			return false, err
		}
		field++
	}
	return field == len(fields), nil
}

// getMark returns the mark at seq, without its terms, or nil if there is no sound one.
func getMark(tx store.Tx, key *keys.Key, seq int64) (*mark, error) {
	if seq == 0 {
		return &mark{secret: key.First()}, nil
	}
	for row, err := range tx.Query("SELECT mac, secret, tree, earliest, latest, seal FROM audit_marks WHERE seq = $1", seq) {
		if err != nil {
			return nil, err
		}
		m := &mark{Head: Head{Seq: seq}, secret: key.Secret(row.Text(1)), tree: bytes.Clone(row.Bytes(2))}
		copy(m.MAC[:], row.Bytes(0))
		m.earliest, m.latest = row.Int(3), row.Int(4)
		if m.secret != nil && hmac.Equal(row.Bytes(5), m.seal()) {
			return m, nil
		}
	}
	return nil, nil
}

// An extent says what the database holds: the events after base up to last, and an index of them up to indexed.
type extent struct{ base, indexed, last int64 }

func measure(tx store.Tx) (x extent, err error) {
	first, err := store.Int(tx, "SELECT seq FROM events ORDER BY seq LIMIT 1")
	if err != nil {
		return x, err
	}
	if x.last, err = store.Int(tx, "SELECT seq FROM events ORDER BY seq DESC LIMIT 1"); err != nil {
		return x, err
	}
	x.base = max(first, 1) - 1
	x.indexed, err = x.markBy(tx, math.MaxInt64)
	return x, err
}

// markBy returns the place of the newest mark at or before seq. It passes over those of events that are gone.
func (x extent) markBy(tx store.Tx, seq int64) (int64, error) {
	found, err := store.Int(tx, `SELECT m.seq FROM audit_marks m WHERE m.seq <= $1 AND m.mac = (SELECT e.mac FROM events e WHERE e.seq = m.seq)
		ORDER BY m.seq DESC LIMIT 1`, seq)
	return max(found, x.base), err
}

// dropIndex deletes the index of the whole blocks among the events after from, up to to, and the marks between the two.
func dropIndex(tx store.Tx, from, to int64) error {
	for field := range fields {
		err := tx.Exec("DELETE FROM audit_terms WHERE id >= $1 AND id < $2", termsID(field, from/blockSize), termsID(field, to/blockSize))
		if err != nil {
			return err
		}
	}
	return tx.Exec("DELETE FROM audit_marks WHERE seq > $1 AND seq < $2", from, to)
}
