package ledger

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// Every decision adds an event, and every change of a login takes a lease.
var frozenTables = []string{"events", "secret_leases"}

// Move copies the SQLite store in the state folder to the config's PostgreSQL. Nothing is lost, so approvals stay good,
// and so the file is first frozen: else a gateway that still used it could spend each of them a second time.
func Move(ctx context.Context, s config.Storage, aside string) (result Transfer, err error) {
	file := filepath.Join(s.State, databaseFile)
	switch {
	case s.Database == "":
		return result, errors.New(`the config names no database to move to: add database = "postgres://…"`)
	case !exists(file):
		return result, fmt.Errorf("there is no %s to move: check `state` in the config", file)
	}
	if err := checkOwner(s.State); err != nil {
		return result, err
	}
	key, err := loadKey(s)
	if err != nil {
		return result, err
	}
	source, err := openFile(ctx, file, key, s.State)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	l, err := openTarget(ctx, s)
	if err != nil {
		return result, err
	}
	defer func() { err = l.closeTarget(err) }()

	if err := source.db.Write(freeze); err != nil {
		return result, err
	}
	if err = l.fill(source, aside, func(*txn) error { return nil }); err == nil {
		result.Log, err = l.Verify(ctx)
	} else if !errors.Is(err, store.ErrInDoubt) {
		err = errors.Join(err, source.db.Write(thaw))
	}
	return result, err
}

func freeze(tx store.Tx) error {
	if frozen, err := store.Int(tx, "SELECT count(*) FROM sqlite_schema WHERE type = 'trigger'"); err != nil {
		return err
	} else if frozen > 0 {
		return errors.New("it has been moved before: if that move did not finish, give this file to `tollgate store restore`")
	}
	tx.Flush()
	for _, table := range frozenTables {
		if err := tx.Exec("CREATE TRIGGER frozen_" + table + " BEFORE INSERT ON " + table +
			" BEGIN SELECT RAISE(ABORT, 'this store has moved to PostgreSQL: restart tollgate with `database` in its config'); END"); err != nil {
			return err
		}
	}
	return nil
}

func thaw(tx store.Tx) (err error) {
	for _, table := range frozenTables {
		err = errors.Join(err, tx.Exec("DROP TRIGGER frozen_"+table))
	}
	return err
}
