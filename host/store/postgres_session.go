package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// silence is how long either side may say nothing, in the middle of an exchange, before it is taken for dead. Tests shorten it.
var silence = 10 * time.Second

// maxQueued bounds the bytes that wait to be sent.
const maxQueued = 1 << 20

// A replica that hangs or vanishes with the lock loses it before those who wait give up.
// Plans are made once, maybe while a table is still empty, so they must prefer an index whatever its size.
var sessionSettings = fmt.Sprintf(`
SET search_path = tollgate;
SET client_encoding = UTF8;
SET synchronous_commit = off;
SET lock_timeout = %d;
SET idle_in_transaction_session_timeout = '2s';
SET statement_timeout = '8s';
SET tcp_keepalives_idle = 2;
SET tcp_keepalives_interval = 1;
SET tcp_user_timeout = '5s';
SET plan_cache_mode = force_generic_plan;
SET enable_seqscan = off;
SET jit = off`, patience.Milliseconds())

// A session is one PostgreSQL connection, and the Tx that runs on it. Statements are queued, and go out together
// when rows are wanted or at the commit, so that a transaction of one query and any number of changes is two round trips.
// Any failure of the server or the connection ends the session.
type session struct {
	conn          *pgconn.PgConn
	statements    map[string]string // their names
	pipeline      *pgconn.Pipeline  // nil unless statements are queued
	count, queued int               // statements, and their bytes
	// turn, if set, takes the next row, which is that of the lock.
	turn        func(Row) error
	flush, slow bool
	sameHistory bool // the store is known to be on the server that last wrote it
	failure     error
	lastUsed    time.Time
	parameters  parameters
}

func dial(ctx context.Context, config *pgconn.Config) (*session, error) {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, statements: map[string]string{}}
	s.expect()
	if err := conn.Exec(ctx, sessionSettings).Close(); err != nil {
		return nil, s.fail(err)
	}
	return s, nil
}

// expect gives the server its time to answer.
func (s *session) expect() {
	s.lastUsed = time.Now()
	deadline := s.lastUsed.Add(silence)
	if s.slow {
		deadline = time.Time{}
	}
	_ = s.conn.Conn().SetDeadline(deadline) // a closed connection fails when it is used
}

// alive asks the server only after a pause, so that under load it costs nothing.
func (s *session) alive() bool {
	if s.failure == nil && time.Since(s.lastUsed) > 100*time.Millisecond {
		_ = s.send(nil) // it sets failure
	}
	return s.failure == nil
}

// unhurried lifts the time limits from a transaction that works on whole tables.
func (s *session) unhurried() {
	s.slow = true
	s.queue("SET LOCAL statement_timeout = 0")
	s.queue("SET LOCAL lock_timeout = '10min'")
	s.queue("SET LOCAL idle_in_transaction_session_timeout = '1min'")
	s.queue("SET LOCAL tcp_user_timeout = '1min'") // which also runs while a slow disk keeps the rows from being read
}

// transact runs do after the queued start of a transaction, and commits unless it fails.
func (s *session) transact(do func(Tx) error, writes bool) error {
	s.flush, s.slow = false, false
	ended := false
	defer func() { // also after a panic
		if !ended {
			s.queue("ROLLBACK")
			_ = s.send(nil) // a session that fails is rolled back too
		}
	}()
	if err := do(s); err != nil {
		return err
	}
	if s.turn != nil { // nothing commits before the schema's version is known
		_ = s.send(nil) // it sets failure
	}
	if s.failure != nil {
		return s.failure
	}
	if ended = true; s.flush {
		s.queue("SET LOCAL synchronous_commit = on")
	}
	s.queue("COMMIT")
	err := s.send(nil)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); err == nil || !writes || ok && refusal.SeverityUnlocalized == "ERROR" {
		return err
	}
	return fmt.Errorf("%w (%w)", ErrInDoubt, err)
}

func (s *session) Flush() { s.flush = true }

func (s *session) Announce() { s.queue("NOTIFY " + channel) }

func (s *session) Exec(sql string, args ...any) error {
	if s.queue(sql, args...); s.queued > maxQueued {
		return s.send(nil)
	}
	return s.failure
}

// Query reads all rows before it yields one, so that the loop may run other statements.
func (s *session) Query(sql string, args ...any) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var rows []Row
		s.queue(sql, args...)
		if err := s.send(func(r postgresRow) error { rows = append(rows, r.clone()); return nil }); err != nil {
			yield(nil, err)
			return
		}
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// queue copies its arguments. A failure shows in the next send.
func (s *session) queue(sql string, args ...any) {
	p := &s.parameters
	if err := p.set(args); err != nil {
		_ = s.fail(err) // which send returns
	}
	if s.failure != nil {
		return
	}
	if s.pipeline == nil {
		s.pipeline = s.conn.StartPipeline(context.Background())
	}
	name, prepared := s.statements[sql]
	if !prepared {
		name = fmt.Sprintf("s%.16x", sha256.Sum256([]byte(sql))) // so that a pooler which mixes sessions up can never run another
		s.statements[sql] = name
		s.pipeline.SendPrepare(name, sql, p.types)
	}
	s.pipeline.SendQueryPrepared(name, p.values, inBinary, inBinary)
	s.queued += p.size + len(sql)
	s.count++
	clear(p.values)
}

// send makes one round trip with all that is queued, and gives the last statement's rows to each, if that is not nil.
func (s *session) send(each func(postgresRow) error) error {
	if s.failure != nil {
		return s.failure
	}
	pipeline, left := s.pipeline, s.count
	if s.pipeline, s.queued, s.count = nil, 0, 0; pipeline == nil {
		pipeline = s.conn.StartPipeline(context.Background())
	}
	s.expect()
	err := pipeline.Sync()
	for err == nil && left > 0 {
		var result any
		result, err = pipeline.GetResults()
		if rows, ok := result.(*pgconn.ResultReader); ok && err == nil {
			if left--; left > 0 {
				err = s.receive(rows, nil)
			} else {
				err = s.receive(rows, each)
			}
		}
	}
	if err == nil {
		err = pipeline.Close()
	}
	if err != nil {
		return s.fail(err)
	}
	return nil
}

func (s *session) receive(rows *pgconn.ResultReader, each func(postgresRow) error) (err error) {
	for err == nil && rows.NextRow() {
		row := postgresRow{rows.Values(), rows.FieldDescriptions()}
		if turn := s.turn; turn != nil {
			s.turn, err = nil, turn(row)
		} else if each != nil {
			if err = row.check(); err == nil {
				err = each(row)
			}
		}
	}
	if err == nil {
		_, err = rows.Close()
	}
	return err
}

// fail ends the session, which rolls back its transaction.
func (s *session) fail(err error) error {
	if ofTheStatement(stateOf(err)) {
		err = classed{err, ErrStatement}
	} else if pgconn.Timeout(err) {
		err = fmt.Errorf("PostgreSQL has not answered for %s: %w", silence, err)
	}
	s.failure = err
	s.conn.Conn().Close()
	return err
}

// ofTheStatement goes by the classes of SQLSTATE: data, constraints, syntax and limits.
func ofTheStatement(code string) bool {
	return slices.ContainsFunc([]string{"21", "22", "23", "42", "54"}, func(class string) bool { return strings.HasPrefix(code, class) })
}

func (s *session) close() {
	if s.failure == nil {
		s.expect()
		_ = s.conn.Close(context.Background()) // nothing is open
		s.failure = errClosed
	}
}
