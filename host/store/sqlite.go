package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// Write decides for itself which commits to flush.
const settings = `
PRAGMA page_size = 4096;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 16777216;
`

// Only an INTEGER key spares SQLite an index.
var sqliteTypes = strings.NewReplacer("BIGINT", "INTEGER", "BYTEA", "BLOB")

type sqlite struct {
	path                   string
	writer, reader, copier slot
}

// A slot holds a connection, made on first use.
type slot struct {
	sync.Mutex
	conn   *conn
	closed bool
}

// Open opens or creates the SQLite database at path, for its owner only, and brings its schema up to date.
func Open(path string) (*DB, error) {
	path, err := filepath.Abs(path) // so that it is never taken for a URI
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	file.Close()
	db := &sqlite{path: path}
	err = db.use(&db.writer, func(c *conn) error {
		// SQLite does not wait for the lock that a switch to WAL needs.
		for start := time.Now(); ; time.Sleep(time.Millisecond) {
			if err := db.setUp(c); !errors.Is(err, sqlite3.BUSY) || time.Since(start) > patience {
				return err
			}
		}
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &DB{db}, nil
}

func (db *sqlite) setUp(c *conn) error {
	version, err := schemaVersion(c)
	if err != nil {
		return err
	}
	if err := c.Conn.Exec(settings); err != nil {
		return err
	}
	if version < len(migrations) {
		if err := c.transact("BEGIN IMMEDIATE", func(Tx) error { return migrate(c) }); err != nil {
			return err
		}
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Chmod(db.path+suffix, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func schemaVersion(c *conn) (int, error) {
	version, err := Int(c, "PRAGMA user_version")
	return int(version), cmp.Or(err, checkVersion(version))
}

func migrate(c *conn) error {
	version, err := schemaVersion(c) // again, now that no other process can be migrating
	if err != nil {
		return err
	}
	steps := sqliteTypes.Replace(strings.Join(migrations[version:], ""))
	return c.Conn.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", steps, len(migrations)))
}

func (db *sqlite) Write(do func(Tx) error) error {
	return db.use(&db.writer, func(c *conn) error {
		c.pace.rest()
		c.turn++
		if err := c.transact("BEGIN IMMEDIATE", do); err != nil {
			c.version = nil
			return err
		}
		if c.version = c.dataVersion(); !c.flush {
			return nil
		}
		// This is what synchronous = FULL would do, but with the lock already free for other processes.
		wal, err := c.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
		if err == nil {
			err = wal.(vfs.File).Sync(vfs.SYNC_FULL) // see fullfsync
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnflushed, err)
		}
		return nil
	})
}

func (db *sqlite) Read(do func(Tx) error) error {
	return db.use(&db.reader, func(c *conn) error { return c.transact("BEGIN", do) })
}

// Scrub empties the write-ahead log, which holds old copies of deleted rows.
func (db *sqlite) Scrub() error {
	return db.use(&db.writer, func(c *conn) error { return c.checkpoint(sqlite3.CHECKPOINT_TRUNCATE) })
}

// copyLog ignores errors: what it does not copy, the writer's own checkpoint does.
func (db *sqlite) copyLog() {
	_ = db.use(&db.copier, func(c *conn) error {
		if _, err := schemaVersion(c); err != nil { // a connection opens the log at its first read
			return err
		}
		return c.checkpoint(sqlite3.CHECKPOINT_PASSIVE)
	})
}

func (db *sqlite) Skew() time.Duration { return 0 }

func (db *sqlite) Listen(context.Context, func(bool)) {}

func (db *sqlite) Close() (err error) {
	for _, s := range []*slot{&db.reader, &db.copier, &db.writer} {
		s.Lock()
		if s.conn != nil {
			err = errors.Join(err, s.conn.close())
		}
		s.conn, s.closed = nil, true
		s.Unlock()
	}
	return err
}

// ErrNotSQLite means that a file is no database.
const ErrNotSQLite = sqlite3.NOTADB

func (db *sqlite) use(s *slot, do func(*conn) error) (err error) {
	s.Lock()
	defer s.Unlock()
	if s.closed {
		return fmt.Errorf("database %s: %w", db.path, errClosed)
	}
	if s.conn == nil {
		s.conn, err = connect(db.path, db.copyLog)
	}
	if err == nil {
		err = do(s.conn)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("database %s is locked by another program: close that program, or try again (%w)", db.path, classed{err, ErrAway})
	case errors.Is(err, sqlite3.FULL):
		return fmt.Errorf("database %s cannot grow: free some disk space (%w)", db.path, err)
	}
	return fmt.Errorf("database %s: %w", db.path, err)
}
