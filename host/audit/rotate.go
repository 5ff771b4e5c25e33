package audit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// InForce returns the newest secret that the database lists or that its last event names.
func InForce(tx store.Tx, key *keys.Key) (*keys.Secret, error) {
	_, named, err := lastLink(tx, "")
	if err != nil {
		return nil, err
	}
	return newestSecret(tx, key, named)
}

func newestSecret(tx store.Tx, key *keys.Key, named string) (*keys.Secret, error) {
	ids, err := store.Texts(tx, "SELECT id FROM keys")
	if err != nil {
		return nil, err
	}
	newest := key.First()
	if named != "" { // looking for no secret would read the key's file again
		newest = cmp.Or(key.Secret(named), newest) // verification will name an event whose secret is unknown
	}
	for _, id := range ids {
		s := key.Secret(id)
		if s == nil {
			return nil, ErrLacksSecret(id)
		}
		if s.Generation > newest.Generation {
			newest = s
		}
	}
	return newest, nil
}

// follow puts the newest secret in force.
func (w *Writer) follow(tx store.Tx, named string) error {
	newest, err := newestSecret(tx, w.key, named)
	if err == nil {
		w.use(newest)
		w.key.Use(newest)
	}
	return err
}

// Secret returns the one in force.
func (w *Writer) Secret() *keys.Secret { return w.secret }

// Signed returns the generation of the secret that signed the newest checkpoint outside the database, or 0.
func (g *Log) Signed() int {
	if len(g.Key.Secrets()) == 1 {
		return 0
	}
	kept, _ := g.newestKept() // the next signing reports a fault
	return kept.generation
}

// ErrLacksSecret says that the log has been rotated to a secret that this process was not given.
func ErrLacksSecret(id string) error {
	return fmt.Errorf("the key was rotated, and this copy of it lacks the secret %q: give it all the secrets, oldest first", id)
}

// rotate logs the first event under next, and has next vouch for all that is stored.
func (g *Log) rotate(tx store.Tx, w *Writer, next *keys.Secret) error {
	tx.Flush()
	believed := w.key.Since(w.secret)
	details := map[string]string{"retired": w.secret.ID, "public_key": newSigner(w.key, next).public}
	w.use(next)
	w.key.Use(next)
	if err := w.Append(&Event{Type: Rotated, Time: g.Now(), Details: call.Marshal(details)}); err != nil {
		return err
	}
	if err := store.Reseal(tx, believed.Carry); err != nil {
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
		return g.rotate(tx, w, next)
	})
	if err := cmp.Or(err, refusal); err != nil {
		return err
	}
	if _, err := g.Checkpoint(ctx); err != nil {
		return fmt.Errorf("the key has been rotated, but tollgate %w", err)
	}
	return nil
}
