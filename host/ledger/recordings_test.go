package ledger

import (
	"bytes"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// recorded returns the first byte of each batch that can be replayed, and how many rows there are.
func (g *gateway) recorded() (firsts string, rows int64) {
	g.t.Helper()
	_, err := g.Recordings(g.t.Context(), func(batch []byte) { firsts += string(batch[:1]) })
	check(g.t, err)
	check(g.t, g.db.Read(func(tx store.Tx) (err error) {
		rows, err = store.Int(tx, "SELECT count(*) FROM recordings")
		return err
	}))
	return firsts, rows
}

func TestTheOldestRecordingsMakeWay(t *testing.T) {
	g := start(t, t.TempDir())
	for _, letter := range []byte("abcdefghij") {
		check(t, g.KeepRecording(bytes.Repeat([]byte{letter}, 600<<10), time.Hour, 4<<20))
	}
	if firsts, rows := g.recorded(); firsts != "efghij" || rows != 6 {
		t.Fatalf("%d rows are kept, with %q", rows, firsts)
	}
}

func TestRecordingsRunOutAndAreErased(t *testing.T) {
	dir := t.TempDir()
	g := start(t, dir)
	check(t, g.KeepRecording([]byte("a"), time.Minute, 4<<20))
	check(t, g.KeepRecording([]byte("b"), time.Hour, 4<<20))
	shiftClock(t, 2*time.Minute)
	if firsts, _ := g.recorded(); firsts != "b" {
		t.Fatalf("%q can be replayed", firsts)
	}
	start(t, dir) // any gateway erases them, whether or not it records
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if _, rows := g.recorded(); rows == 1 {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("%d rows are kept", rows)
		}
	}
}
