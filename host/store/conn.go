package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	// patience is how long a statement waits for another process's lock.
	patience = 2500 * time.Millisecond
	// checkpointPatience is short because a checkpoint keeps writers out while it waits for readers.
	checkpointPatience = 20 * time.Millisecond
	// checkpointPages is enough that checkpoints delay well under one call in a hundred.
	checkpointPages = 2000
	// maxMemory leaves room for the copies that SQLite makes of a 64 MiB value.
	maxMemory = 1 << 30
)

// A conn is one SQLite connection, and the Tx that runs on it.
type conn struct {
	*sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	flush      bool
	failure    error // of an Exec in this transaction
	turn       int64
	version    any // of the data, as the last write left it
	pace       pace
	busySince  time.Time
	patience   time.Duration
	// walSize is that of the write-ahead log at the last commit, in units of checkpointPages.
	walSize int
	// copier copies the log into the database on another connection. While it runs, copied is not nil.
	copier func()
	copied chan struct{}
}

func connect(path string, copier func()) (*conn, error) {
	raw, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), maxMemory), path)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: raw, statements: map[string]*sqlite3.Stmt{}, patience: patience, copier: copier}
	c.WALHook(c.committed)
	// On macOS a plain fsync leaves the data in the drive's cache (sqlite.org/pragma.html#pragma_fullfsync). Any connection may checkpoint.
	if err := errors.Join(c.BusyHandler(c.retry), raw.Exec("PRAGMA fullfsync = ON")); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// retry waits for a lock. SQLite's own handler backs off to 100 ms, and so starves behind a busy neighbour,
// whose transactions last microseconds.
func (c *conn) retry(_ context.Context, tries int) bool {
	if tries == 0 {
		c.busySince = time.Now()
	}
	if tries < 16 {
		runtime.Gosched()
	} else {
		time.Sleep(100 * time.Microsecond)
	}
	return time.Since(c.busySince) < c.patience
}

// committed checkpoints a log that has grown. SQLite's own checkpoints let other processes append meanwhile,
// so that under steady load the log never starts over and every commit pays for another try. This one keeps them out,
// and is short because the copier has done nearly all of the work beside the commits before it.
func (c *conn) committed(_ *sqlite3.Conn, _ string, pages int) error {
	size := pages / checkpointPages
	if size > c.walSize && c.copied == nil {
		c.copied = make(chan struct{}, 1)
		go func(copied chan<- struct{}) {
			c.copier()
			copied <- struct{}{}
		}(c.copied)
	}
	if len(c.copied) > 0 || c.copied != nil && size > 1 { // a copier that falls behind is waited for
		<-c.copied
		if c.copied = nil; c.checkpoint(sqlite3.CHECKPOINT_RESTART) == nil {
			size = 0
		}
	}
	c.walSize = size
	return nil // the commit stands
}

func (c *conn) checkpoint(mode sqlite3.CheckpointMode) error {
	c.patience = checkpointPatience
	defer func() { c.patience = patience }()
	_, _, err := c.WALCheckpoint("main", mode)
	return err
}

func (c *conn) close() error {
	for _, s := range c.statements {
		s.Close()
	}
	return c.Close()
}

// transact runs do between begin and a commit, and rolls back if anything fails.
func (c *conn) transact(begin string, do func(Tx) error) (err error) {
	c.flush, c.failure = false, nil
	if err := c.Exec(begin); err != nil {
		return err
	}
	defer c.pace.held(time.Now())
	defer func() { // also after a panic
		if !c.GetAutocommit() {
			err = errors.Join(err, c.exec("ROLLBACK"))
		}
	}()
	if err := do(c); err != nil {
		return err
	}
	return c.Exec("COMMIT")
}

// SQLite takes $2 for a name, and ?2 for a position. It would journal each insert of several rows so as to undo it alone,
// which no caller wants: as on PostgreSQL, an error ends the transaction.
var dialect = strings.NewReplacer("$", "?", "INSERT INTO", "INSERT OR FAIL INTO")

func (c *conn) bind(sql string, args []any) (s *sqlite3.Stmt, err error) {
	if s = c.statements[sql]; s == nil {
		if s, _, err = c.PrepareFlags(dialect.Replace(sql), sqlite3.PREPARE_PERSISTENT); err != nil {
			return nil, err
		}
		c.statements[sql] = s
	}
	for i, arg := range args {
		switch arg := arg.(type) {
		case int64:
			err = s.BindInt64(i+1, arg)
		case string:
			err = s.BindText(i+1, arg)
		case []byte:
			if arg == nil {
				arg = []byte{} // or it would be NULL
			}
			err = s.BindBlob(i+1, arg)
		default:
			err = fmt.Errorf("cannot store a %T", arg)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Exec runs nothing after a failure, not even the commit: SQLite has either kept half of that statement, or
// rolled all back, and would then commit each further one by itself.
func (c *conn) Exec(sql string, args ...any) error {
	if c.failure == nil {
		c.failure = c.exec(sql, args...)
	}
	return c.failure
}

func (c *conn) exec(sql string, args ...any) error {
	s, err := c.bind(sql, args)
	if err != nil {
		return err
	}
	return s.Exec()
}

func (c *conn) Query(sql string, args ...any) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		s, err := c.bind(sql, args)
		if err != nil {
			yield(nil, err)
			return
		}
		defer s.Reset() //nolint:errcheck // it repeats the error of Step
		for s.Step() {
			if !yield(row{s}, nil) {
				return
			}
		}
		if err := s.Err(); err != nil {
			yield(nil, err)
		}
	}
}

func (c *conn) Flush() { c.flush = true }

func (c *conn) Announce() {}

func (c *conn) Turn() int64 {
	if version := c.dataVersion(); version != c.version {
		c.turn, c.version = c.turn+1, version
	}
	return c.turn
}

// dataVersion changes with each commit that c has made or met. Unlike PRAGMA data_version, it runs no statement.
func (c *conn) dataVersion() any {
	version, _ := c.FileControl("", sqlite3.FCNTL_DATA_VERSION) // SQLite answers this itself, for any open database
	return version
}

func (c *conn) TakenOver() (bool, error) { return false, nil }

type row struct{ s *sqlite3.Stmt }

func (r row) Int(column int) int64    { return r.s.ColumnInt64(column) }
func (r row) Text(column int) string  { return r.s.ColumnText(column) }
func (r row) Bytes(column int) []byte { return r.s.ColumnRawBlob(column) }
