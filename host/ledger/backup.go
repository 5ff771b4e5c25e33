package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// Backup writes the store, as of one moment, to a new SQLite file, and verifies the log in that. Gateways go on meanwhile.
// The file holds no key.
func (l *Ledger) Backup(ctx context.Context, file string) (audit.Report, error) {
	if err := through(l.db.Read, func(tx store.Tx) error { return save(tx, file) }); err != nil {
		return audit.Report{}, err
	}
	scratch, err := os.MkdirTemp("", "tollgate-")
	if err != nil {
		return audit.Report{}, err
	}
	defer os.RemoveAll(scratch)
	backup, err := openFile(ctx, file, l.key, scratch)
	if err != nil {
		return audit.Report{}, err
	}
	report, err := backup.Verify(ctx)
	return report, errors.Join(err, backup.Close())
}

// through runs do in a transaction, and returns an error of do as it is, since that may be about another database.
func through[T any](transact func(func(T) error) error, do func(T) error) error {
	var own error
	err := transact(func(tx T) error {
		own = do(tx)
		return own
	})
	return cmp.Or(own, err)
}

// openFile opens an SQLite file with the notes and checkpoints of a state folder.
func openFile(ctx context.Context, file string, key *keys.Key, state string) (*Ledger, error) {
	db, err := store.Open(file)
	if err != nil {
		return nil, err
	}
	return over(ctx, db, key, config.Storage{State: state}, nil)
}

// save overwrites nothing, and gives file its name only when it is whole and on disk.
func save(from store.Tx, file string) error {
	if exists(file) {
		return fmt.Errorf("%s is there already, and is never overwritten: name a new file", file)
	}
	dir, err := os.MkdirTemp(filepath.Dir(file), "tollgate-unfinished-")
	if err != nil {
		return fmt.Errorf("cannot write %s: name a file in a folder that you can write to (%w)", file, errors.Unwrap(err))
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, databaseFile)
	db, err := store.Open(draft)
	if err != nil {
		return err
	}
	err = db.Write(func(to store.Tx) error { return store.Copy(to, from) })
	if err == nil {
		err = db.Scrub() // which leaves it all in the one file, flushed
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	claim, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(claim.Close(), os.Rename(draft, file), syncFolder(filepath.Dir(file)))
}
