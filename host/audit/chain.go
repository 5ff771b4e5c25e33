package audit

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Head is the last link of a chain. Equal heads mean equal logs, and the zero Head is that of an empty one.
type Head struct {
	Seq int64
	MAC [sha256.Size]byte
}

// In reports whether h is a link of the stored log.
func (h Head) In(tx store.Tx) (bool, error) {
	n, err := store.Int(tx, "SELECT count(*) FROM events WHERE seq = $1 AND mac = $2", h.Seq, h.MAC[:])
	return n > 0, err
}

// A chain computes one link after another.
type chain struct {
	key  *keys.Key
	mac  hash.Hash
	head Head
}

func newChain(key *keys.Key) chain { return chain{key: key, mac: key.MAC("audit")} }

func (c *chain) extend(body []byte) {
	c.mac.Reset()
	c.mac.Write(c.head.MAC[:])
	c.mac.Write(body)
	c.mac.Sum(c.head.MAC[:0])
	c.head.Seq++
}

// rowsPerInsert is how many events share a statement, whose fixed cost is that of several rows.
const rowsPerInsert = 16

// inserts[n] inserts n events.
var inserts = func() (sql [rowsPerInsert + 1]string) {
	var rows []string
	for n := 1; n <= rowsPerInsert; n++ {
		rows = append(rows, fmt.Sprintf("($%d, $%d, $%d)", 3*n-2, 3*n-1, 3*n))
		sql[n] = "INSERT INTO events (seq, body, mac) VALUES " + strings.Join(rows, ", ")
	}
	return sql
}()

// A Writer appends events, in one write transaction at a time.
type Writer struct {
	chain
	buffer  []byte
	columns []any
}

// NewWriter returns a Writer that chains events under key.
func NewWriter(key *keys.Key) *Writer { return &Writer{chain: newChain(key)} }

// Begin finds the end of the log, which another process may have moved.
func (w *Writer) Begin(tx store.Tx) error {
	const keep = 256 << 10
	if cap(w.buffer) > keep {
		w.buffer, w.columns = nil, nil
	}
	w.head, w.buffer, w.columns = Head{}, w.buffer[:0], w.columns[:0]
	for row, err := range tx.Query("SELECT seq, mac FROM events ORDER BY seq DESC LIMIT 1") {
		if err != nil {
			return err
		}
		w.head.Seq = row.Int(0)
		copy(w.head.MAC[:], row.Bytes(1))
	}
	return nil
}

// Head returns the last link, of those appended too.
func (w *Writer) Head() Head { return w.head }

// Append fills in e's Seq and Key, and holds it for End.
func (w *Writer) Append(e *Event) error {
	e.Seq, e.Key = w.head.Seq+1, w.key.ID
	start := len(w.buffer)
	buffer, err := e.appendBody(w.buffer)
	if err != nil {
		return fmt.Errorf("cannot log a %s event: %w", e.Type, err)
	}
	w.extend(buffer[start:])
	w.buffer = append(buffer, w.head.MAC[:]...)
	w.columns = append(w.columns, e.Seq, buffer[start:], w.buffer[len(buffer):])
	return nil
}

// End inserts the events that were appended since Begin.
func (w *Writer) End(tx store.Tx) error {
	for columns := range slices.Chunk(w.columns, 3*rowsPerInsert) {
		if err := tx.Exec(inserts[len(columns)/3], columns...); err != nil {
			return err
		}
	}
	return nil
}
