package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// secretLease is how long one change of a secret keeps others out: twice what a change may take.
const secretLease = time.Minute

func secretPlace(name string) []byte { return fmt.Appendf(nil, "secret %q", name) }

// Secret returns the secret with the given name. It is nil if there is none, or if its row was tampered with.
func (l *Ledger) Secret(_ context.Context, name string) (secret []byte, err error) {
	err = l.db.Read(func(tx store.Tx) error {
		for row, err := range tx.Query("SELECT sealed FROM secrets WHERE name = $1", name) {
			if err != nil {
				return err
			}
			secret, _ = l.key.Unseal(row.Bytes(0), secretPlace(name)) // so that a new one can take its place
		}
		return nil
	})
	return secret, err
}

// UpdateSecret stores and returns what change makes of a secret, and deletes it if that is empty. If change fails, the secret stays.
// Change may take 30 seconds. Meanwhile other updates of this name wait, in all processes, and nothing else does.
// Ctx ends only that wait: what change returns is stored regardless, since the old token may no longer be good.
func (l *Ledger) UpdateSecret(ctx context.Context, name string, change func(old []byte) ([]byte, error)) ([]byte, error) {
	holder := newID()
	if err := l.leaseSecret(ctx, name, holder); err != nil {
		return nil, err
	}
	secret, refusal := l.Secret(ctx, name)
	if refusal == nil {
		secret, refusal = change(secret)
	}
	err := l.write(func(x *txn) error {
		held, err := store.Texts(x.Tx, "DELETE FROM secret_leases WHERE name = $1 AND holder = $2 RETURNING name", name, holder)
		if err != nil || refusal != nil {
			return err
		}
		if len(held) == 0 {
			return fmt.Errorf("the update of %q took over %s, and another has overtaken it: try again", name, secretLease)
		}
		if x.Tx.Flush(); len(secret) == 0 {
			return x.Tx.Exec("DELETE FROM secrets WHERE name = $1", name)
		}
		return x.Tx.Exec("INSERT INTO secrets (name, sealed) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET sealed = $2",
			name, l.key.Seal(secret, secretPlace(name)))
	})
	if err := errors.Join(refusal, err); err != nil {
		return nil, err
	}
	return secret, nil
}

func (l *Ledger) leaseSecret(ctx context.Context, name, holder string) error {
	for ctx.Err() == nil {
		var taken []string
		err := l.write(func(x *txn) (err error) {
			taken, err = store.Texts(x.Tx, `INSERT INTO secret_leases (name, holder, expires) VALUES ($1, $2, $3)
				ON CONFLICT (name) DO UPDATE SET holder = $2, expires = $3 WHERE secret_leases.expires <= $4 RETURNING name`,
				name, holder, x.now.Add(secretLease).UnixMicro(), x.now.UnixMicro())
			return err
		})
		if err != nil || len(taken) > 0 {
			return err
		}
		select {
		case <-time.After(busyPoll):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
