//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"

	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

// awaitRefusal returns once each gateway has refused a call because it cannot record, with a reason that matches cause.
func (s *site) awaitRefusal(cause string) {
	s.t.Helper()
	wanted := regexp.MustCompile(cause)
	var all sync.WaitGroup
	for _, g := range s.gateways {
		all.Go(func() {
			r := reply{}
			for began := time.Now(); !wanted.MatchString(r.decision().Reason) && time.Since(began) < patience; {
				r = s.load.send(g, s.load.newErrand(write), false)
			}
			if !r.refused() || r.decision().Code != "unrecorded" || !wanted.MatchString(r.decision().Reason) || !bytes.Contains(r.body, []byte("Call it again")) {
				s.t.Errorf("want a refusal that says %q, got %v", cause, r)
			}
		})
	}
	all.Wait()
}

func (s *site) awaitReadiness(want int) {
	s.t.Helper()
	s.eventually(func() string {
		if status, body := s.gateways[0].visit("/readyz"); status != want {
			return fmt.Sprint("/readyz says ", status, " ", body)
		}
		return ""
	})
}

func TestFullDisk(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.mountSmallVolume()
		s.start()
		cause := "free some disk space"
		for range size(1, 5) {
			s.pause(200 * time.Millisecond)
			free := s.fillVolume()
			s.awaitRefusal(cause)
			s.pause(size(300*time.Millisecond, 3*time.Second))
			if free(); s.postgres != nil {
				// In time PostgreSQL takes no connections, or it ends for want of a new WAL file, and needs someone to start it.
				if cause += "|check that PostgreSQL runs"; pgtest.Exec(s.postgres.URL("postgres"), "") != nil {
					s.postgres.Crash()
					check(t, s.postgres.Resume())
				}
				s.lossy = true
			}
			s.awaitService()
		}
		s.conclude()
	})
}

// PostgreSQL answers a flush that fails with a crash, which TestPostgreSQLRestarts covers.
func TestFailingFlushes(t *testing.T) {
	s := newSite(t, onSQLite)
	s.disk = newDisk(t)
	s.start()
	for range size(2, 10) {
		s.pause(200 * time.Millisecond)
		s.disk.failing.Store(true)
		s.awaitRefusal("could not be flushed to disk")
		s.pause(300 * time.Millisecond)
		s.disk.failing.Store(false)
		s.awaitService()
	}
	s.conclude()
}

func TestLockedDatabase(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.start()
		for range size(1, 5) {
			s.pause(200 * time.Millisecond)
			unlock := s.lockDatabase()
			s.awaitRefusal("locked by another program")
			if *full {
				s.awaitReadiness(http.StatusServiceUnavailable)
			}
			check(t, unlock())
			s.awaitService()
		}
		s.conclude()
	})
}

// lockDatabase does what someone does who leaves a transaction open in sqlite3 or psql.
func (s *site) lockDatabase() (unlock func() error) {
	if s.postgres != nil {
		conn, err := pgconn.Connect(s.t.Context(), s.postgres.URL("postgres"))
		check(s.t, err)
		check(s.t, conn.Exec(s.t.Context(), "BEGIN; LOCK TABLE tollgate.format IN EXCLUSIVE MODE").Close())
		return func() error { return conn.Close(s.t.Context()) }
	}
	conn := s.openSQLite()
	check(s.t, conn.Exec("BEGIN IMMEDIATE"))
	return conn.Close
}

func (s *site) openSQLite() *sqlite3.Conn {
	conn, err := sqlite3.Open(filepath.Join(s.gateways[0].state, "tollgate.db"))
	check(s.t, err)
	check(s.t, conn.BusyTimeout(patience))
	return conn
}

// The gateways live on, through stops in good order and through crashes.
func TestPostgreSQLRestarts(t *testing.T) {
	s := newSite(t, onPostgreSQL)
	s.lossy = true
	s.start()
	for i := range size(2, 40) {
		s.pause(200 * time.Millisecond)
		[]func(){s.postgres.Crash, s.postgres.Stop}[i%2]()
		if i < 2 { // later ones are over at once, while calls from before are still on their way
			s.awaitReadiness(http.StatusServiceUnavailable)
			s.awaitRefusal("cannot be reached: check that PostgreSQL runs")
		}
		check(t, s.postgres.Resume())
		s.awaitService()
	}
	s.awaitReadiness(http.StatusOK)
	s.conclude()
}
