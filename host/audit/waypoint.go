package audit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"math"
	"time"

	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

var errIndex = errors.New("the log's index is damaged: run `tollgate audit verify`")

// A waypoint is a place from which the log can be followed without the events before it. One is stored, with an HMAC,
// at the end of each block, and where pruning has stopped.
type waypoint struct {
	Head
	secret *keys.Secret
	tree   []byte
	excuse excuse
	blockIndex
}

func (m *waypoint) seal() []byte {
	mac := m.secret.MAC("waypoint")
	fmt.Fprintf(mac, "%d %d %d %d %d %s%s", m.Seq, m.earliest, m.latest, m.excuse.until.UnixMicro(), m.excuse.generation, m.MAC[:], m.tree)
	return mac.Sum(nil)
}

func (m *waypoint) put(tx store.Tx) error {
	return tx.Exec(`INSERT INTO audit_waypoints (seq, mac, secret, tree, earliest, latest, seal, excused, excuser) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (seq) DO UPDATE SET mac = $2, secret = $3, tree = $4, earliest = $5, latest = $6, seal = $7, excused = $8, excuser = $9`,
		m.Seq, m.MAC[:], m.secret.ID, m.tree, m.earliest, m.latest, m.seal(), m.excuse.until.UnixMicro(), int64(m.excuse.generation))
}

var (
	insertTerms = "INSERT INTO audit_terms (id, hashes, seal) VALUES " + placeholders(indexRows, 3) +
		" ON CONFLICT (id) DO UPDATE SET hashes = excluded.hashes, seal = excluded.seal"
	selectTerms = "SELECT hashes, seal FROM audit_terms WHERE id IN " + placeholders(1, indexRows) + " ORDER BY id"
)

// A sealer makes the HMAC of a row of the index, by which a receipt can rely on what that rules out.
type sealer struct {
	mac     hash.Hash
	scratch [sha256.Size]byte
}

func newSealer(key *keys.Key) *sealer { return &sealer{mac: key.MAC("index")} }

// seal returns bytes that are good until the next.
func (s *sealer) seal(id int64, hashes []byte) []byte {
	s.mac.Reset()
	s.mac.Write(binary.BigEndian.AppendUint64(s.scratch[:0], uint64(id)))
	s.mac.Write(hashes)
	return s.mac.Sum(s.scratch[:0])[:16]
}

// putBlock stores a waypoint that ends a block, and that block's index.
func (m *waypoint) putBlock(tx store.Tx, key *keys.Key) error {
	var columns []any
	seals := newSealer(key)
	for field, hashes := range m.terms {
		id := termsID(field, m.Seq/blockSize-1)
		columns = append(columns, id, append([]byte{}, hashes...), bytes.Clone(seals.seal(id, hashes)))
	}
	if err := tx.Exec(insertTerms, columns...); err != nil {
		return err
	}
	return m.put(tx)
}

// isStored reports whether the database has what putBlock would store.
func (m *waypoint) isStored(tx store.Tx, key *keys.Key) (bool, error) {
	stored, err := getWaypoint(tx, key, m.Seq)
	if stored == nil || !hmac.Equal(stored.seal(), m.seal()) {
		return false, err
	}
	var ids []any
	for field := range indexRows {
		ids = append(ids, termsID(field, m.Seq/blockSize-1))
	}
	field, seals := 0, newSealer(key)
	for row, err := range tx.Query(selectTerms, ids...) {
		if err != nil || !bytes.Equal(row.Bytes(0), m.terms[field]) || !hmac.Equal(row.Bytes(1), seals.seal(ids[field].(int64), m.terms[field])) {
			return false, err
		}
		field++
	}
	return field == indexRows, nil
}

// getWaypoint returns the waypoint at seq, without its terms, or nil if there is no sound one.
func getWaypoint(tx store.Tx, key *keys.Key, seq int64) (*waypoint, error) {
	if seq == 0 {
		return &waypoint{secret: key.First()}, nil
	}
	for row, err := range tx.Query("SELECT mac, secret, tree, earliest, latest, seal, excused, excuser FROM audit_waypoints WHERE seq = $1", seq) {
		if err != nil {
			return nil, err
		}
		m := &waypoint{Head: Head{Seq: seq}, secret: key.Secret(row.Text(1)), tree: bytes.Clone(row.Bytes(2))}
		copy(m.MAC[:], row.Bytes(0))
		m.earliest, m.latest = row.Int(3), row.Int(4)
		m.excuse = excuse{time.UnixMicro(row.Int(6)).UTC(), int(row.Int(7))}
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
	x.indexed, err = x.waypointBy(tx, math.MaxInt64)
	return x, err
}

// waypointBy returns the place of the newest waypoint at or before seq. It passes over those of events that are gone.
func (x extent) waypointBy(tx store.Tx, seq int64) (int64, error) {
	found, err := store.Int(tx, `SELECT m.seq FROM audit_waypoints m WHERE m.seq <= $1 AND m.mac = (SELECT e.mac FROM events e WHERE e.seq = m.seq)
		ORDER BY m.seq DESC LIMIT 1`, seq)
	return max(found, x.base), err
}

// dropIndex deletes the index of the whole blocks among the events after from, up to to, and the waypoints between the two.
func dropIndex(tx store.Tx, from, to int64) error {
	for field := range indexRows {
		err := tx.Exec("DELETE FROM audit_terms WHERE id >= $1 AND id < $2", termsID(field, from/blockSize), termsID(field, to/blockSize))
		if err != nil {
			return err
		}
	}
	return tx.Exec("DELETE FROM audit_waypoints WHERE seq > $1 AND seq < $2", from, to)
}
