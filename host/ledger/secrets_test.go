package ledger

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

func (g *gateway) wantSecret(name, want string) {
	g.t.Helper()
	if got, err := g.Secret(g.t.Context(), name); err != nil || string(got) != want {
		g.t.Fatalf("%s is %q, want %q (%v)", name, got, want, err)
	}
}

func (g *gateway) setSecret(name, value string) {
	g.t.Helper()
	_, err := g.UpdateSecret(g.t.Context(), name, func([]byte) ([]byte, error) { return []byte(value), nil })
	check(g.t, err)
}

func TestSecrets(t *testing.T) {
	g := start(t, t.TempDir())
	g.setSecret("a", "refresh-token")
	if wal, err := os.ReadFile(filepath.Join(g.dir, databaseFile+"-wal")); err != nil && !pgtest.Rerunning() || bytes.Contains(wal, []byte("refresh-token")) {
		t.Errorf("the secret is on disk (%v)", err)
	}
	down := errors.New("down")
	if _, err := g.UpdateSecret(t.Context(), "a", func([]byte) ([]byte, error) { return nil, down }); !errors.Is(err, down) {
		t.Error(err)
	}
	g.wantSecret("a", "refresh-token")
	g.exec("INSERT INTO secrets SELECT 'b', sealed FROM secrets")
	g.wantSecret("b", "")
	if g.setSecret("a", ""); g.rows("secrets") != 1 {
		t.Error("the secret was not deleted")
	}
}

func TestUpdatesOfOneSecretTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		gateways := []*gateway{start(t, dir), start(t, dir), start(t, dir)}
		var all sync.WaitGroup
		for _, g := range gateways {
			all.Go(func() {
				_, err := g.UpdateSecret(t.Context(), "a", func(old []byte) ([]byte, error) {
					time.Sleep(30 * time.Second)
					return append(old, '+'), nil
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		g, began := gateways[0], time.Now()
		g.admit(write(), allow, Permitted)
		if g.setSecret("b", "other"); time.Since(began) > time.Second {
			t.Error("other work waited for the update")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := g.UpdateSecret(ctx, "a", nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
		all.Wait()
		g.wantSecret("a", "+++")
	})
}

func TestStalledUpdateIsOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, t.TempDir())
		_, err := g.UpdateSecret(t.Context(), "a", func([]byte) ([]byte, error) {
			g.setSecret("a", "newer")
			return []byte("older"), nil
		})
		if g.wantSecret("a", "newer"); err == nil {
			t.Error("the stalled update succeeded")
		}
	})
}
