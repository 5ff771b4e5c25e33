package store

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

func TestPasswordIsInNoError(t *testing.T) {
	const socket = "/db?host=" // in an empty folder, so that nothing is reached
	nowhere := socket + t.TempDir()
	for url, want := range map[string]string{
		"postgres://u:" + pgtest.Password + "@" + nowhere:                           "cannot be reached",
		"postgres://" + nowhere + "&password=" + pgtest.Password:                    "cannot be reached",
		"postgres://u:1/" + pgtest.Password + "@" + nowhere:                         "percent-encoded",
		"postgres://u:a@" + pgtest.Password + "@" + nowhere:                         "percent-encoded",
		"postgres://u:%" + pgtest.Password + "@" + nowhere:                          "percent-encoded",
		"postgres://u:" + pgtest.Password + "@" + nowhere + "&connect_timeout=soon": "cannot be read",
	} {
		_, err := Connect(url, true)
		wantError(t, err, want)
	}
}

func TestFaultsOfPostgreSQL(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, "wal_writer_delay=10s", "autovacuum=off")
	newDatabase := func(t *testing.T) place {
		url, err := server.NewDatabase()
		check(t, err)
		return place(url)
	}
	t.Run("a command makes no store, and each refusal names its remedy", func(t *testing.T) {
		url := string(newDatabase(t))
		if _, err := Connect(url, false); !errors.Is(err, ErrEmpty) {
			t.Fatal(err)
		}
		check(t, pgtest.Exec(url, "CREATE ROLE visitor LOGIN PASSWORD '"+pgtest.Password+"'"))
		for want, wrong := range map[string]string{
			"check the user and password": strings.Replace(url, "@", "x@", 1),
			"createdb":                    server.URL("absent"),
			"make the user its owner":     strings.Replace(url, "tollgate:", "visitor:", 1),
		} {
			_, err := Connect(wrong, true)
			wantError(t, err, want)
		}
	})
	t.Run("a role with only a schema of its own", func(t *testing.T) {
		url := string(newDatabase(t))
		check(t, pgtest.Exec(url, "CREATE ROLE plain LOGIN PASSWORD '"+pgtest.Password+"'; CREATE SCHEMA tollgate AUTHORIZATION plain; CREATE TABLE public.events ()"))
		check(t, exec(place(strings.Replace(url, "//tollgate", "//plain", 1)).open(t), "UPDATE clock SET mark = 1"))
	})
	t.Run("a statement's name means the same in every session", func(t *testing.T) {
		db, named := newDatabase(t).open(t), map[string]string{}
		for i, transact := range []func(func(Tx) error) error{db.Read, db.Write} {
			check(t, transact(func(tx Tx) error {
				for row, err := range tx.Query("SELECT name, statement FROM pg_prepared_statements") {
					check(t, err)
					if other, seen := named[row.Text(0)]; seen && other != row.Text(1) {
						t.Errorf("session %d has %q under the name of %q", i, row.Text(1), other)
					}
					named[row.Text(0)] = row.Text(1)
				}
				return nil
			}))
		}
	})
	t.Run("a writer that hangs loses the lock", func(t *testing.T) {
		p := newDatabase(t)
		hung, other := p.open(t), p.open(t)
		err := hung.Write(func(tx Tx) error {
			_, err := Int(tx, "UPDATE clock SET mark = mark + 10 RETURNING mark")
			check(t, err)
			if exec(other, "UPDATE clock SET mark = mark + 1") != nil { // a busy machine may cut it off late
				check(t, exec(other, "UPDATE clock SET mark = mark + 1"))
			}
			return nil
		})
		if err == nil || number(t, hung, "SELECT mark FROM clock") != 1 {
			t.Fatal("the hung writer committed:", err)
		}
		check(t, exec(hung, "UPDATE clock SET mark = 0"))
	})
	t.Run("a writer that freezes while it sends loses it too", func(t *testing.T) {
		p := newDatabase(t)
		frozen, other := p.open(t), p.open(t)
		defer func(was time.Duration) { silence = was }(silence)
		silence = 4 * time.Second // two waits for the lock outlast it, and one does not
		err := frozen.Write(func(tx Tx) error {
			_, err := Int(tx, "SELECT 1") // which takes the lock
			check(t, errors.Join(err, tx.Exec("UPDATE clock SET mark = 10"), tx.(*session).pipeline.Flush()))
			wantError(t, exec(other, "UPDATE clock SET mark = 0"), "locked")
			if exec(other, "UPDATE clock SET mark = 1") != nil {
				check(t, exec(other, "UPDATE clock SET mark = 1"))
			}
			return nil
		})
		if err == nil || number(t, other, "SELECT mark FROM clock") != 1 {
			t.Fatal("the frozen writer committed:", err)
		}
	})
	t.Run("a server that says nothing is given up on", func(t *testing.T) {
		db, was := newDatabase(t).open(t), silence
		number(t, db, "SELECT 1")
		silence = time.Second
		err := db.Read(func(tx Tx) error { return tx.Exec("SELECT pg_sleep(7)") })
		silence = was
		if wantError(t, err, "has not answered"); number(t, db, "SELECT 1") != 1 {
			t.Fatal("service did not return")
		}
	})
	t.Run("a crash keeps what was flushed, and service returns", func(t *testing.T) {
		db, heard := newDatabase(t).open(t), make(chan bool, 100)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go db.Listen(ctx, func(missed bool) { heard <- missed })
		hear := func(want bool) {
			t.Helper()
			for deadline := time.After(time.Minute); ; {
				select {
				case missed := <-heard:
					if missed == want {
						return
					}
				case <-deadline:
					t.Fatal("nothing was heard")
				}
			}
		}
		hear(true)
		for _, flush := range []bool{false, true} {
			check(t, db.Write(func(tx Tx) error {
				if flush {
					tx.Flush()
				}
				return tx.Exec("UPDATE clock SET mark = mark + 1")
			}))
		}
		server.Crash()
		if exec(db, "UPDATE clock SET mark = 0") == nil {
			t.Fatal("a write went through")
		}
		wantError(t, exec(db, "UPDATE clock SET mark = 0"), "cannot be reached")
		check(t, server.Resume())
		if hear(true); number(t, db, "SELECT mark FROM clock") != 2 {
			t.Fatal("a flushed commit, or one before it, was lost")
		}
		check(t, db.Write(func(tx Tx) error { tx.Announce(); return nil }))
		hear(false)
	})
}
