package store

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

func openFile(t *testing.T) (*DB, string) {
	pgtest.OnlySQLite(t)
	file := newFile(t)
	return file.open(t), string(file)
}

func TestNewerSchemaIsRefusedUntouched(t *testing.T) {
	db, path := openFile(t)
	check(t, exec(db, "PRAGMA user_version = 99"))
	check(t, db.Close())
	before, err := os.ReadFile(path)
	check(t, err)
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "upgrade tollgate") {
		t.Fatalf("got %v", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Fatal("the file changed")
	}
}

func TestFullDatabaseIsNamedAndRecovers(t *testing.T) {
	db, _ := openFile(t)
	large := strings.Repeat("x", 1<<20)
	check(t, exec(db, "PRAGMA max_page_count = 50"))
	if err := exec(db, "INSERT INTO keys (id) VALUES ($1)", large); err == nil || !strings.Contains(err.Error(), "free some disk space") {
		t.Fatalf("got %v", err)
	}
	check(t, exec(db, "PRAGMA max_page_count = 1000000"))
	check(t, exec(db, "INSERT INTO keys (id) VALUES ($1)", large))
}

func TestScrubLeavesNoCopyOfADeletedRow(t *testing.T) {
	db, path := openFile(t)
	found := func() bool {
		main, _ := os.ReadFile(path)
		wal, _ := os.ReadFile(path + "-wal")
		return bytes.Contains(append(main, wal...), []byte("MARKER"))
	}
	check(t, exec(db, "INSERT INTO keys (id) VALUES ($1)", strings.Repeat("MARKER", 5000)))
	check(t, exec(db, "DELETE FROM keys"))
	if !found() {
		t.Fatal("the write-ahead log should still hold the row")
	}
	if check(t, db.Scrub()); found() {
		t.Fatal("the row is still in the files")
	}
}

func TestLogStartsOverUnderSeveralWriters(t *testing.T) {
	const writers, commits, size = 4, 400, 64 << 10
	_, path := openFile(t)
	var all sync.WaitGroup
	for range writers {
		db, err := Open(path)
		check(t, err)
		defer db.Close()
		all.Go(func() {
			for range commits {
				if err := db.Write(func(tx Tx) error {
					return tx.Exec("INSERT INTO events (body, mac) VALUES ($1, '')", make([]byte, size))
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	info, err := os.Stat(path + "-wal")
	if check(t, err); info.Size() > writers*commits*size/2 {
		t.Fatalf("the write-ahead log has %d bytes", info.Size())
	}
}
