package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

const (
	databaseFile = "tollgate.db"
	keyFile      = "key"
	notesFolder  = "spent"
)

// ErrNoState is what a command gets from Open where no gateway has run yet.
var ErrNoState = errors.New("nothing has been recorded")

var connectPostgres = store.Connect

// connect opens the database, and reads the key. Only create lets it make either.
func connect(s config.Storage, create bool) (*store.DB, *keys.Key, error) {
	if err := checkOwner(s.State); err != nil {
		return nil, nil, err
	}
	file := filepath.Join(s.State, databaseFile)
	_, err := os.Stat(file)
	fresh := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !fresh:
		return nil, nil, fmt.Errorf("cannot read the state folder: %w", err)
	case fresh && !create && s.Database == "":
		return nil, nil, fmt.Errorf("%w in %s: first start a client that uses this config, or `tollgate serve`", ErrNoState, s.State)
	case fresh && create:
		// The key is made before the database, so that a database without one has lost it. Replicas must be given theirs.
		if err = makePrivate(s.State); err == nil && s == (config.Storage{State: s.State}) {
			err = keys.Create(filepath.Join(s.State, keyFile))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("cannot set up the state folder: %w", err)
		}
	}
	key, err := loadKey(s)
	if err != nil {
		return nil, nil, err
	}
	if s.Database == "" {
		db, err := store.Open(file)
		return db, key, err
	}
	db, err := connectPostgres(s.Database, create)
	if errors.Is(err, store.ErrEmpty) {
		err = fmt.Errorf("%w (%w): first start a client that uses this config, or `tollgate serve`", ErrNoState, err)
	}
	return db, key, err
}

// Given reports whether this process has the variables and the key that opening the store takes, as one in CI may not.
func Given(s config.Storage) bool {
	return s.Unset() == nil && (s.Key != "" || exists(keyPath(s)))
}

func keyPath(s config.Storage) string { return cmp.Or(s.KeyFile, filepath.Join(s.State, keyFile)) }

func loadKey(s config.Storage) (*keys.Key, error) {
	if err := s.Unset(); err != nil {
		return nil, err
	}
	if s.Key != "" {
		return keys.Parse(s.Key, "the variable that `key` names")
	}
	path := keyPath(s)
	key, err := keys.Load(path)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return key, err
	case s.Database == "" && s.KeyFile == "":
		return nil, fmt.Errorf("%s is missing, and the database beside it is of no use without it: restore it, or move the folder away to start anew", path)
	}
	return nil, fmt.Errorf("the key %s is missing: give the store's key in `key_file` or `key`; for a new store, `openssl rand -hex 32` prints one", path)
}

// checkMoved keeps a gateway from starting a second log in PostgreSQL, and forgetting the pins and limits of the first.
func checkMoved(db *store.DB, s config.Storage) error {
	file := filepath.Join(s.State, databaseFile)
	if s.Database == "" || !exists(file) {
		return nil
	}
	used, err := inUse(db)
	if err == nil && !used {
		return fmt.Errorf("`database` holds nothing yet, and %s has not been moved there: run `tollgate store move`, or set another `state` to start anew", file)
	}
	return err
}

func inUse(db *store.DB) (used bool, err error) {
	err = db.Read(func(tx store.Tx) error {
		used, err = holdsAnything(tx)
		return err
	})
	return used, err
}

// holdsAnything relies on a login being the one thing that is stored without an event.
func holdsAnything(tx store.Tx) (bool, error) {
	n, err := store.Int(tx, "SELECT 1 FROM events UNION ALL SELECT 1 FROM secrets LIMIT 1")
	return n > 0, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// makePrivate leaves the mode of a folder that has other things in it, since it may be one that others use.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return err
	}
	return os.Chmod(dir, 0o700)
}
