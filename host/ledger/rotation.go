package ledger

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

var errUnrotated = errors.New("the database has gone back to a secret that was retired: run `tollgate audit verify`")

// Rotate puts a new secret in force, for every gateway. It makes one only for a key of the state folder's own, beside SQLite:
// of any other, there may be copies that would lack it.
func (l *Ledger) Rotate(ctx context.Context) error {
	dir := filepath.Dir(string(l.notes))
	return l.log.Rotate(ctx, func() (*keys.Secret, error) {
		if l.replicated || l.key.Path != filepath.Join(dir, keyFile) {
			return nil, errors.New("the key has no new secret: add a line from `openssl rand -hex 32` to its end, " +
				"give that key to every gateway, and run this again")
		}
		secret, err := l.key.Grow()
		return secret, errors.Join(err, syncFolder(dir))
	})
}

// followSecret has a write believe only the secret in force, so that a retired one can forge no approval.
func (x *txn) followSecret() error {
	if secret := x.log.Secret(); secret != x.secret {
		x.secret, x.Key = secret, x.Key.Since(secret)
	}
	if int64(x.secret.Generation) < x.signed.Load() {
		return errUnrotated
	}
	return nil
}

// noteRotation keeps a gateway from going back to a retired secret, whatever the database says.
// A command does go back, so that it can record a restore.
func (l *Ledger) noteRotation() {
	if l.minter != nil {
		l.txn.signed.Store(max(l.txn.signed.Load(), int64(l.log.Signed())))
	}
}

// readInForce is a read that believes only what a write would.
func (l *Ledger) readInForce(do func(store.Tx, *keys.Key) error) error {
	signed := l.txn.signed.Load()
	return l.db.Read(contained(func(tx store.Tx) error {
		secret, err := audit.InForce(tx, l.key)
		if err != nil {
			return err
		} else if int64(secret.Generation) < signed {
			return errUnrotated
		}
		return do(tx, l.key.Since(secret))
	}))
}
