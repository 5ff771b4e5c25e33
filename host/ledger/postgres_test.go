package ledger

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

func TestOnPostgreSQL(t *testing.T) { pgtest.Rerun(t, "^Test") }

// storage gives each state folder one database, of the kind that the suite is running on, in whichever process.
func storage(t testing.TB, dir string) config.Storage {
	t.Helper()
	if !pgtest.Rerunning() {
		return config.Storage{State: dir}
	}
	path := filepath.Join(dir, "database")
	if !exists(path) {
		check(t, os.MkdirAll(dir, 0o700))
		check(t, keys.Create(filepath.Join(dir, keyFile)))
		check(t, os.WriteFile(path, []byte(pgtest.Database(t)), 0o600))
	}
	url, err := os.ReadFile(path)
	check(t, err)
	return config.Storage{State: dir, Database: string(url)}
}

// Under a faked clock the database's own must not count, and a goroutine that waits for the network would stop time.
// So notices go by way of listeners, which maps each channel to the URL of its database.
type underFakedClock struct {
	store.Engine
	url string
}

var listeners sync.Map

func (underFakedClock) Skew() time.Duration { return 0 }

type announcing struct {
	store.Tx
	announced *bool
}

func (tx announcing) Announce() { *tx.announced = true }

func (db underFakedClock) Write(do func(store.Tx) error) error {
	var announced bool
	err := db.Engine.Write(func(tx store.Tx) error { return do(announcing{tx, &announced}) })
	for notices, url := range listeners.Range {
		if url == db.url && announced {
			signal(notices.(chan struct{}))
		}
	}
	return err
}

func (db underFakedClock) Listen(ctx context.Context, heard func(bool)) {
	notices := make(chan struct{}, 1)
	listeners.Store(notices, db.url)
	defer listeners.Delete(notices)
	for heard(true); ; heard(false) {
		select {
		case <-notices:
		case <-ctx.Done():
			return
		}
	}
}

func init() {
	connectPostgres = func(url string, create bool) (*store.DB, error) {
		db, err := store.Connect(url, create)
		if err == nil && pgtest.Rerunning() && time.Now().Year() < 2010 {
			db.Engine = underFakedClock{db.Engine, url}
		}
		return db, err
	}
}
