package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// follow puts in force the newest secret that the database lists or that its last event names.
func (w *Writer) follow(tx store.Tx, named string) error {
	ids, err := store.Texts(tx, "SELECT id FROM keys")
	if err != nil {
		return err
	}
	newest := w.key.Secret(named)
	if newest == nil { // there is no event, or one that verification will name
		newest = w.key.First()
	}
	for _, id := range ids {
		s := w.key.Secret(id)
		if s == nil {
			return ErrLacksSecret(id)
		}
		if s.Generation > newest.Generation {
			newest = s
		}
	}
	w.use(newest)
	w.key.Use(newest)
	return nil
}

// ErrLacksSecret says that the log has been rotated to a secret that this process was not given.
func ErrLacksSecret(id string) error {
	return fmt.Errorf("the key was rotated, and this copy of it lacks the secret %q: give it all the secrets, oldest first", id)
}

// rotate logs the first event under next.
func (w *Writer) rotate(tx store.Tx, next *keys.Secret, at time.Time) error {
	tx.Flush()
	details := map[string]string{"retired": w.secret.ID, "public_key": newSigner(w.key, next).public}
	w.use(next)
	w.key.Use(next)
	if err := w.Append(&Event{Type: Rotated, Time: at, Details: call.Marshal(details)}); err != nil {
		return err
	}
	return tx.Exec("INSERT INTO keys (id, since) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET since = $2", next.ID, w.head.Seq)
}

// Rotate retires the secret in force, in every process, for the key's newest. If that is the same one, it calls grow
// for another, while no other process can.
func (g *Log) Rotate(ctx context.Context, grow func() (*keys.Secret, error)) error {
	var refusal error
	err := g.Write(func(tx store.Tx, w *Writer) error {
		secrets := g.Key.Secrets()
		next := secrets[len(secrets)-1]
		if next.Generation <= w.secret.Generation {
			if next, refusal = grow(); refusal != nil {
				return nil
			}
		}
		return w.rotate(tx, next, g.Now())
	})
	if err != nil {
		return err
	} else if refusal != nil {
		return refusal
	}
	if _, err := g.Checkpoint(ctx); err != nil {
		return fmt.Errorf("the key has been rotated, but tollgate %w", err)
	}
	return nil
}

// PublicKeys returns the key in force, and then the retired ones, newest first.
func (g *Log) PublicKeys() (all []PublicKey, err error) {
	since := map[string]int64{g.Key.ID: 0}
	err = g.DB.Read(func(tx store.Tx) error {
		for row, err := range tx.Query("SELECT id, since FROM keys") {
			if err != nil {
				return err
			}
			since[row.Text(0)] = row.Int(1)
		}
		return nil
	})
	secrets, until := g.Key.Secrets(), int64(0)
	for i := len(secrets) - 1; i >= 0; i-- {
		if first, used := since[secrets[i].ID]; used {
			s := newSigner(g.Key, secrets[i])
			all, until = append(all, PublicKey{s.public, all != nil, until, s.Verifier}), max(first-1, 0)
		}
	}
	return all, err
}
