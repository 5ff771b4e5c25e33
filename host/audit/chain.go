package audit

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Head is the last link of a chain. Equal heads mean equal logs, and the zero Head is that of an empty one.
type Head struct {
	Seq int64
	MAC [sha256.Size]byte
}

// In reports whether h is a link of the stored log, or lies in the part before it that has been pruned.
func (h Head) In(tx store.Tx) (bool, error) {
	n, err := store.Int(tx, "SELECT count(*) FROM events WHERE seq = $1 AND mac = $2", h.Seq, h.MAC[:])
	if n > 0 || err != nil {
		return n > 0, err
	}
	first, err := store.Int(tx, "SELECT seq FROM events ORDER BY seq LIMIT 1")
	return h.Seq < first, err
}

// lastLink returns the end of the log, and the id of the secret that it names. Giving the likely id saves a copy.
func lastLink(tx store.Tx, likely string) (end Head, id string, err error) {
	for row, err := range tx.Query("SELECT seq, mac, substr(body, 1, 48) FROM events ORDER BY seq DESC LIMIT 1") {
		if err != nil {
			return end, "", err
		}
		end.Seq, id = row.Int(0), likely
		copy(end.MAC[:], row.Bytes(1))
		if named := secretID(row.Bytes(2)); string(named) != likely {
			id = string(named)
		}
	}
	return end, id, nil
}

func secretID(body []byte) []byte {
	_, rest, _ := bytes.Cut(body, []byte(`,"key":"`))
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	return id
}

// A chain computes one link after another.
type chain struct {
	secret *keys.Secret
	mac    hash.Hash
	head   Head
}

func (c *chain) use(s *keys.Secret) { c.secret, c.mac = s, s.MAC("audit") }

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
	for n := 1; n <= rowsPerInsert; n++ {
		sql[n] = "INSERT INTO events (seq, body, mac) VALUES " + placeholders(n, 3)
	}
	return sql
}()

// placeholders returns "($1, $2), ($3, $4)" for two rows of two columns.
func placeholders(rows, columns int) string {
	all, row := make([]string, rows), make([]string, columns)
	for i := range all {
		for j := range row {
			row[j] = "$" + strconv.Itoa(i*columns+j+1)
		}
		all[i] = "(" + strings.Join(row, ", ") + ")"
	}
	return strings.Join(all, ", ")
}

// A Writer appends events, in one write transaction at a time.
type Writer struct {
	chain
	key     *keys.Key
	buffer  []byte
	columns []any
	// turn is that of the transaction, and ended that of the last to reach End.
	turn, ended int64
}

// NewWriter returns a Writer that chains events under key.
func NewWriter(key *keys.Key) *Writer { return &Writer{key: key} }

// Begin finds the end of the log, which another process may have moved, and the secret that is in force there.
func (w *Writer) Begin(tx store.Tx) (err error) {
	const keep = 256 << 10
	if cap(w.buffer) > keep {
		w.buffer, w.columns = nil, nil
	}
	w.buffer, w.columns = w.buffer[:0], w.columns[:0]
	if w.turn = tx.Turn(); w.ended != 0 && w.turn == w.ended+1 {
		return nil
	}
	var known, named string
	if w.secret != nil {
		known = w.secret.ID
	}
	if w.head, named, err = lastLink(tx, known); err != nil || named == known && known != "" {
		return err
	}
	return w.follow(tx, named)
}

// Head returns the last link, of those appended too.
func (w *Writer) Head() Head { return w.head }

// Append fills in e's Seq and Key, and holds it for End.
func (w *Writer) Append(e *Event) error {
	e.Seq, e.Key = w.head.Seq+1, w.secret.ID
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
	w.ended = w.turn
	return nil
}
