package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A Transfer is the result of putting other contents in a store.
type Transfer struct {
	Log    audit.Report `json:"log"`
	Voided Voided       `json:"voided,omitzero"`
}

// Restore puts a backup in the store and voids what was open in it, in one transaction. The backup's file is only read.
// A store that is in use is replaced only if aside names a new file to save it in.
func Restore(ctx context.Context, s config.Storage, file, aside string) (result Transfer, err error) {
	if err := checkOwner(s.State); err != nil {
		return result, err
	}
	key, err := loadKey(s)
	if err != nil {
		if s.Key == "" && s.Unset() == nil && !exists(keyPath(s)) {
			err = fmt.Errorf("copy the key of the store that was backed up to %s", keyPath(s))
		}
		return result, fmt.Errorf("a backup is of no use without its key: %w", err)
	}
	if err := makePrivate(s.State); err != nil {
		return result, err
	}
	scratch, err := os.MkdirTemp(s.State, "restoring-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)
	backup, err := openBackup(ctx, file, key, scratch)
	if err != nil {
		return result, fmt.Errorf("%s cannot be restored, and nothing has changed: %w", file, err)
	}
	defer backup.Close()
	l, err := openTarget(ctx, s)
	if err != nil {
		return result, err
	}
	defer func() { err = l.closeTarget(err) }()
	err = l.fill(backup, aside, func(x *txn) (err error) {
		result.Voided, err = x.voidOpen()
		return err
	})
	if err != nil {
		return result, err
	}
	if err = l.log.Restored(ctx, "from the file "+shorten(filepath.Base(file))); err != nil {
		return result, fmt.Errorf("the store has been restored, but its log may not say so: run `tollgate audit restored` (%w)", err)
	}
	result.Log, err = l.Verify(ctx)
	return result, err
}

// openBackup works on a copy, since opening migrates one of an older format.
func openBackup(ctx context.Context, file string, key *keys.Key, scratch string) (*Ledger, error) {
	if info, err := os.Stat(file + "-wal"); err == nil && info.Size() > 0 {
		return nil, fmt.Errorf("a part of it is in %s-wal: make a backup with `tollgate store backup`", file)
	}
	staged := filepath.Join(scratch, databaseFile)
	if err := copyFile(staged, file); err != nil {
		return nil, err
	}
	l, err := openFile(ctx, staged, key, scratch)
	if errors.Is(err, store.ErrNotSQLite) {
		err = errors.New("it is not a backup: name a file that `tollgate store backup` wrote")
	}
	if err != nil {
		return nil, err
	}
	var report audit.Report
	used, err := inUse(l.db)
	if err == nil {
		report, err = l.Verify(ctx)
	}
	switch {
	case err != nil:
	case !used:
		err = errors.New("it holds nothing: name a file that `tollgate store backup` wrote")
	case !report.Valid:
		err = fmt.Errorf("its log does not verify: %s", report.Fault.Reason)
	default:
		return l, nil
	}
	return nil, errors.Join(err, l.Close())
}

func copyFile(to, from string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

func openTarget(ctx context.Context, s config.Storage) (*Ledger, error) {
	db, key, err := connect(s, true)
	if err != nil {
		return nil, err
	}
	return over(ctx, db, key, s, nil)
}

// closeTarget signs nothing after a failure, when the store may hold another log than the state folder's.
func (l *Ledger) closeTarget(err error) error {
	if err != nil {
		return errors.Join(err, l.db.Close())
	}
	return l.Close()
}

// fill makes l hold what source does, and then runs amend, all in one transaction. Nothing that l held is lost.
func (l *Ledger) fill(source *Ledger, aside string, amend func(*txn) error) error {
	return through(source.db.Read, func(from store.Tx) error {
		return through(l.write, func(x *txn) error {
			store.Unhurried(x.Tx)
			used, err := holdsAnything(x.Tx)
			switch {
			case err != nil:
			case aside != "":
				err = save(x.Tx, aside)
			case used:
				err = errors.New("the store is in use, and nothing has changed: to replace it, add --replace FILE, which first saves it in that new file")
			}
			if err != nil {
				return err
			}
			if err := store.Copy(x.Tx, from); err != nil {
				return err
			}
			x.Tx.Flush()
			if err := x.begin(x.Tx, l.now); err != nil { // anew, at the end of the other log
				return err
			}
			return amend(x)
		})
	})
}
