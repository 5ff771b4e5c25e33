package store

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/expect"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

func TestOnPostgreSQL(t *testing.T) {
	t.Parallel()
	pgtest.Rerun(t, "^Test")
}

var check = expect.NoError

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), pgtest.Password) {
		t.Fatalf("got %v, want %q and no password", err, text)
	}
}

func exec(db *DB, sql string, args ...any) error {
	return db.Write(func(tx Tx) error { tx.Flush(); return tx.Exec(sql, args...) })
}

func number(t *testing.T, db *DB, sql string, args ...any) (n int64) {
	t.Helper()
	check(t, db.Read(func(tx Tx) (err error) {
		n, err = Int(tx, sql, args...)
		return err
	}))
	return n
}

// A place is a file's path or a URL.
type place string

func newFile(t *testing.T) place { return place(filepath.Join(t.TempDir(), "a #1%20.db")) }

// newPlace is in the database that the suite is running on.
func newPlace(t *testing.T) place {
	if url := pgtest.Database(t); url != "" {
		return place(url)
	}
	return newFile(t)
}

func (p place) try() (*DB, error) {
	if strings.HasPrefix(string(p), "postgres:") {
		return Connect(string(p), true)
	}
	return Open(string(p))
}

func (p place) open(t *testing.T) *DB {
	t.Helper()
	db, err := p.try()
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	db, failure := newPlace(t).open(t), errors.New("failure")
	if err := db.Write(func(tx Tx) error { return errors.Join(tx.Exec("INSERT INTO secrets VALUES ('a', '')"), failure) }); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	check(t, exec(db, "INSERT INTO secrets VALUES ('a', '')"))
	if err := exec(db, "INSERT INTO secrets VALUES ('b', ''), ('a', '')"); err == nil || errors.Is(err, ErrInDoubt) {
		t.Fatalf("got %v", err)
	}
	if db.Write(func(tx Tx) error {
		_ = tx.Exec("INSERT INTO secrets VALUES ('b', ''), ('a', '')")
		_ = tx.Exec("INSERT INTO secrets VALUES ('c', '')")
		return nil
	}) == nil {
		t.Fatal("a write that overlooked an error was committed")
	}
	check(t, exec(db, "INSERT INTO secrets VALUES ('b', ''), ('c', '')"))
}

// Each of several stores that start together migrates or finds it done, and then each write sees the last.
func TestConcurrentStartsMigrateOnceAndWritersTakeTurns(t *testing.T) {
	const writers, turns = 6, 30
	p := newPlace(t)
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			db, err := p.try()
			for i := 0; i < turns && err == nil; i++ {
				err = db.Write(func(tx Tx) error {
					n, err := Int(tx, "SELECT mark FROM clock")
					return errors.Join(err, tx.Exec("UPDATE clock SET mark = $1", n+1))
				})
			}
			if err != nil {
				t.Error(err)
			} else {
				db.Close()
			}
		})
	}
	all.Wait()
	if db := p.open(t); number(t, db, "SELECT count(*) FROM clock") != 1 || number(t, db, "SELECT mark FROM clock") != writers*turns {
		t.Fatal("the migration ran twice, or a write was lost")
	}
}

func TestLaterMigrationRunsOnceAndShutsOutTheOlderProgram(t *testing.T) {
	p, known := newPlace(t), migrations
	old := p.open(t)
	migrations = append(known[:len(known):len(known)], "UPDATE clock SET mark = mark + 1;")
	defer func() { migrations = known }()
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if db, err := p.try(); err != nil {
				t.Error(err)
			} else {
				db.Close()
			}
		})
	}
	all.Wait()
	migrations = known
	_, err := p.try()
	if wantError(t, err, "upgrade tollgate"); pgtest.Rerunning() {
		wantError(t, exec(old, "UPDATE clock SET mark = 7"), "upgrade tollgate")
	}
	if n := number(t, old, "SELECT mark FROM clock"); n != 1 {
		t.Fatal(n)
	}
}

var oddTexts = []string{"", "a\x00b", "a\x01b", "\x01\u0100", "\xff\xed\xa0\x80", "\ufffd", "é'$1\\"}

func fillOddly(t *testing.T, db *DB) {
	for i, text := range oddTexts {
		check(t, exec(db, "INSERT INTO pins VALUES ('s', $1, '', '', $2, $3, $4)", text, int64(-i), int64(math.MinInt64), []byte(text)))
	}
	check(t, exec(db, "INSERT INTO secrets VALUES ('large', $1)", bytes.Repeat([]byte{0, 1, 255}, maxQueued)))
}

func TestValuesComeBackAsTheyWent(t *testing.T) {
	db := newPlace(t).open(t)
	fillOddly(t, db)
	for i, text := range oddTexts {
		var got string
		check(t, db.Read(func(tx Tx) error {
			for row, err := range tx.Query("SELECT tool, seq, size, sealed FROM pins WHERE tool = $1", text) {
				check(t, err)
				got += fmt.Sprint(row.Text(0), row.Int(1), row.Int(2), string(row.Bytes(3)))
			}
			return nil
		}))
		if want := fmt.Sprint(text, -i, math.MinInt64, text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if number(t, db, "SELECT count(*) FROM pins WHERE server < $1 || '~' AND server > 'Z'", "") != int64(len(oddTexts)) {
		t.Error("text is not ordered by its bytes")
	}
}

func FuzzEscape(f *testing.F) {
	for _, text := range oddTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		unescape([]byte(text)) // a column that was edited
		if stored := escape(text); unescape(stored) != text || bytes.Contains(stored, []byte{0}) || !bytes.Equal(bytes.ToValidUTF8(stored, nil), stored) {
			t.Fatalf("%q is stored as %q", text, stored)
		}
	})
}

func contents(t *testing.T, db *DB) map[string]bool {
	rows := map[string]bool{}
	check(t, db.Read(func(tx Tx) error {
		tables, err := tx.(whole).tables()
		for _, table := range tables {
			check(t, tx.(whole).scan(table, func(values []any) error { rows[fmt.Sprintf("%s %x", table, values)] = true; return nil }))
		}
		return err
	}))
	return rows
}

func TestCopyThereAndBackChangesNothing(t *testing.T) {
	first, there, back := newFile(t).open(t), newPlace(t).open(t), newFile(t).open(t)
	fillOddly(t, first)
	check(t, exec(there, "INSERT INTO secrets VALUES ('replaced', '')"))
	transfer := func(to, from *DB) error {
		return from.Read(func(source Tx) error { return to.Write(func(target Tx) error { return Copy(target, source) }) })
	}
	check(t, errors.Join(transfer(there, first), transfer(back, there)))
	if want := contents(t, first); len(want) <= len(oddTexts) || !reflect.DeepEqual(contents(t, back), want) {
		t.Fatal("the copy differs")
	}
	check(t, exec(first, "CREATE TABLE extra (a TEXT)"))
	wantError(t, transfer(there, first), "extra")
}
