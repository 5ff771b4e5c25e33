package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// takeTurn waits for the writers' lock, which is the one row of the table format. The clock is read once that is held.
	takeTurn = "SELECT version, " + clockNow + " FROM (SELECT version FROM format FOR UPDATE) AS locked"
	clockNow = "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)"
)

// ErrEmpty is what Connect returns for a database that has no store, if it may make none.
var ErrEmpty = errors.New("it holds no store")

// A postgres keeps its tables in the schema "tollgate" of a PostgreSQL database.
type postgres struct {
	config         *pgconn.Config
	name           string // has no password
	writer, reader line
	skew           atomic.Int64
}

// A line holds a session, which is made when there is none.
type line struct {
	sync.Mutex
	session *session
	closed  bool
	// Those who were already waiting when the server last failed to answer share its error, and do not each wait as long.
	failure error
	failed  time.Time
}

// Connect opens the store in the PostgreSQL database at a URL, and brings its schema up to date. No error holds the password.
func Connect(address string, create bool) (*DB, error) {
	config, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	_, place := pgconn.NetworkAddress(config.Host, config.Port)
	p := &postgres{config: config, name: "postgres://" + place + "/" + config.Database}
	if err := p.use(&p.writer, func(s *session) error { return p.setUp(s, create) }); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return &DB{p}, nil
}

func (p *postgres) setSkew(micros int64) { p.skew.Store(int64(time.Until(time.UnixMicro(micros)))) }

func (p *postgres) Skew() time.Duration { return time.Duration(p.skew.Load()) }

const beginWrite = "BEGIN ISOLATION LEVEL READ COMMITTED" // so that what follows the lock sees the last writer's commit

func (p *postgres) Write(do func(Tx) error) error {
	err := p.use(&p.writer, func(s *session) error {
		s.queue(beginWrite)
		s.queue(takeTurn)
		s.turn = func(row Row) error {
			p.setSkew(row.Int(1))
			return checkVersion(row.Int(0)) // a newer replica may have migrated since this one started
		}
		return s.transact(do, true)
	})
	if stateOf(err) == lockTimedOut {
		_ = p.use(&p.writer, evictStuck) // the next write shows whether it helped
	}
	return err
}

// evictStuck ends the session of a replica that froze halfway through sending, when none of PostgreSQL's time limits runs.
func evictStuck(s *session) error {
	_, err := Int(s, `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = current_user AND application_name = current_setting('application_name')
		AND backend_xid IS NOT NULL AND state = 'active' AND wait_event = 'ClientRead' AND query_start < now() - $1 * interval '1 ms'`,
		silence.Milliseconds())
	return err
}

func (p *postgres) Read(do func(Tx) error) error {
	return p.use(&p.reader, func(s *session) error {
		s.queue("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
		return s.transact(do, false)
	})
}

// Scrub leaves deleted rows to autovacuum.
func (p *postgres) Scrub() error { return nil }

func (p *postgres) Close() error {
	for _, l := range []*line{&p.reader, &p.writer} {
		l.Lock()
		if l.closed = true; l.session != nil {
			l.session.close()
		}
		l.Unlock()
	}
	return nil
}

func (p *postgres) use(l *line, do func(*session) error) error {
	arrived := time.Now()
	l.Lock()
	defer l.Unlock()
	if l.closed {
		return fmt.Errorf("database %s: %w", p.name, errClosed)
	}
	if l.failed.After(arrived) {
		return l.failure
	}
	// A session that has lain idle may have died with a server that is back, which is no reason to refuse a call.
	if l.session != nil && !l.session.alive() {
		l.session = nil
	}
	if l.session == nil {
		s, err := dial(context.Background(), p.config)
		if err != nil {
			l.failure, l.failed = p.explain(err), time.Now()
			return l.failure
		}
		l.session = s
	}
	return p.explain(do(l.session))
}

const lockTimedOut, diskFull, noSuchDatabase, notPermitted = "55P03", "53100", "3D000", "42501"

// stateOf returns the SQLSTATE of an error, or "".
func stateOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func (p *postgres) explain(err error) error {
	if err == nil {
		return nil
	}
	_, unreached := errors.AsType[*pgconn.ConnectError](err)
	_, cut := errors.AsType[*net.OpError](err)
	_, unproven := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case unproven, unreached && strings.Contains(err.Error(), "refused TLS"):
		return fmt.Errorf("database %s did not prove its name by TLS: add sslrootcert=FILE to the URL, or sslmode=disable on a network that you trust (%w)", p.name, err)
	case stateOf(err) == lockTimedOut:
		return fmt.Errorf("database %s is locked by another program: close that program, or try again (%w)", p.name, classed{err, ErrAway})
	case stateOf(err) == diskFull:
		return fmt.Errorf("database %s cannot grow: free some disk space (%w)", p.name, err)
	case strings.HasPrefix(stateOf(err), "28"): // the class of refused logins
		return fmt.Errorf("database %s refused the login: check the user and password in `database`, and pg_hba.conf (%w)", p.name, err)
	case stateOf(err) == noSuchDatabase:
		return fmt.Errorf("database %s does not exist: make it with `createdb --owner USER NAME` (%w)", p.name, err)
	case stateOf(err) == notPermitted:
		return fmt.Errorf("database %s is not this user's to write: make the user its owner, or that of an empty schema tollgate (%w)", p.name, err)
	case unreached, cut, errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("database %s cannot be reached: check that PostgreSQL runs, and the URL in `database` (%w)", p.name, classed{err, ErrAway})
	}
	return fmt.Errorf("database %s: %w", p.name, err)
}
