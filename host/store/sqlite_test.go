package store

import (
	"bytes"
	"errors"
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

func TestTurnsFollowOnlyWhenNothingCameBetween(t *testing.T) {
	db, path := openFile(t)
	other := place(path).open(t)
	const bump = "UPDATE clock SET mark = mark + 1"
	write := func(failure error) (turn int64) {
		if err := db.Write(func(tx Tx) error { turn = tx.Turn(); return errors.Join(tx.Exec(bump), failure) }); !errors.Is(err, failure) {
			t.Fatal(err)
		}
		return turn
	}
	for name, between := range map[string]func(){
		"another process's write":                  func() { check(t, exec(other, bump)) },
		"that write and its checkpoint":            func() { check(t, errors.Join(exec(other, bump), other.Scrub())) },
		"that write and this process's checkpoint": func() { check(t, errors.Join(exec(other, bump), db.Scrub())) },
		"a write that did not ask":                 func() { check(t, exec(db, bump)) },
	} {
		before := write(nil)
		if between(); write(nil) == before+1 {
			t.Errorf("%s went unnoticed", name)
		}
	}
	if failed := write(errClosed); write(nil) == failed+1 {
		t.Error("a write followed one that was rolled back")
	}
	before := write(nil)
	if number(t, other, "SELECT mark FROM clock"); write(nil) != before+1 {
		t.Error("a write did not follow the one before it")
	}
}
