package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(db *DB, sql string, args ...any) error {
	return db.Write(func(tx Tx) error { tx.Flush(); return tx.Exec(sql, args...) })
}

func open(t *testing.T) *DB {
	db, err := Open(filepath.Join(t.TempDir(), "a #1%20.db"))
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestNewerSchemaIsRefusedUntouched(t *testing.T) {
	db := open(t)
	check(t, exec(db, "PRAGMA user_version = 99"))
	check(t, db.Close())
	before, err := os.ReadFile(db.path)
	check(t, err)
	if _, err := Open(db.path); err == nil || !strings.Contains(err.Error(), "upgrade tollgate") {
		t.Fatalf("got %v", err)
	}
	if after, _ := os.ReadFile(db.path); !bytes.Equal(before, after) {
		t.Fatal("the file changed")
	}
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	db, failure := open(t), errors.New("failure")
	if err := db.Write(func(tx Tx) error { return errors.Join(tx.Exec("INSERT INTO keys VALUES ('a')"), failure) }); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	check(t, exec(db, "INSERT INTO keys VALUES ('a')"))
}

func TestFullDatabaseIsNamedAndRecovers(t *testing.T) {
	db, large := open(t), strings.Repeat("x", 1<<20)
	check(t, exec(db, "PRAGMA max_page_count = 50"))
	if err := exec(db, "INSERT INTO keys VALUES ($1)", large); err == nil || !strings.Contains(err.Error(), "free some disk space") {
		t.Fatalf("got %v", err)
	}
	check(t, exec(db, "PRAGMA max_page_count = 1000000"))
	check(t, exec(db, "INSERT INTO keys VALUES ($1)", large))
}

func TestScrubLeavesNoCopyOfADeletedRow(t *testing.T) {
	db := open(t)
	found := func() bool {
		main, _ := os.ReadFile(db.path)
		wal, _ := os.ReadFile(db.path + "-wal")
		return bytes.Contains(append(main, wal...), []byte("MARKER"))
	}
	check(t, exec(db, "INSERT INTO keys VALUES ($1)", strings.Repeat("MARKER", 5000)))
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
	path := open(t).path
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
