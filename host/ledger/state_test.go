package ledger

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

func TestCommandsMakeNoState(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	if _, err := Open(t.Context(), config.Storage{State: dir}, nil); !errors.Is(err, ErrNoState) {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Fatal("the folder was made")
	}
}

func TestMissingOrWrongKeyIsRefused(t *testing.T) {
	pgtest.OnlySQLite(t)
	g := start(t, t.TempDir())
	path := filepath.Join(g.dir, keyFile)
	minter, _ := permit.New()
	refused := func(want string) {
		t.Helper()
		if _, err := Open(t.Context(), config.Storage{State: g.dir}, minter); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	check(t, os.WriteFile(path, []byte("abcd"), 0o600))
	refused("does not hold a key")
	check(t, os.Remove(path))
	refused("is missing")
	check(t, keys.Create(path))
	refused("restore the right one")
}

// files returns all bytes in the state folder, which must be private.
func (g *gateway) files() (all []byte) {
	names, _ := filepath.Glob(filepath.Join(g.dir, "*"))
	for _, name := range append(names, g.dir) {
		info, err := os.Stat(name)
		if check(g.t, err); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			g.t.Errorf("%s has mode %v", name, info.Mode())
		}
		content, _ := os.ReadFile(name)
		all = append(all, content...)
	}
	return all
}

func TestSecretsAreSealedAndThenErased(t *testing.T) {
	pgtest.OnlySQLite(t)
	faked(t, func(t *testing.T, g *gateway) {
		secret := demand("r", 1)
		secret.Reason = "MARKER"
		d := asking(secret)
		d.Preview, d.Risk = jsontree.MustParse(`"MARKER"`), []byte(`"MARKER"`)
		d.Projections = []call.Projection{{Rule: "r", JSON: []byte(`{"a":"PICKED"}`)}}
		caller := ticket(writeTool, `{"a":"MARKER"}`)
		g.hold(ticket(writeTool, `{"b":"MARKER"}`), d)
		g.approve(g.hold(caller, d))
		g.admit(caller, d, Permitted)
		check(t, g.Finish(caller, call.Executed, call.TextResult("MARKER", false, nil)))
		g.admit(ticket(writeTool, `{"c":"MARKER"}`), call.Decision{Reason: "MARKER"}, Denied)

		var sealed []string
		check(t, g.db.Read(func(tx store.Tx) (err error) {
			sealed, err = store.Texts(tx, "SELECT sealed FROM payloads UNION SELECT sealed FROM answers UNION SELECT sealed FROM requests")
			return err
		}))
		files := g.files()
		if bytes.Contains(files, []byte("MARKER")) || bytes.Contains(files, []byte(caller.digest.String())) || !bytes.Contains(files, []byte("PICKED")) {
			t.Fatal("the files hold more or less than the projection")
		}
		shiftClock(t, 25*time.Hour)
		time.Sleep(time.Minute)
		later := g.files()
		for _, s := range sealed {
			if start := []byte(s[:24]); !bytes.Contains(files, start) || bytes.Contains(later, start) {
				t.Error("sealed bytes were never stored, or are still there")
			}
		}
		if len(sealed) != 5 {
			t.Errorf("%d sealed values", len(sealed))
		}
	})
}

func TestEditedRowApprovesNothing(t *testing.T) {
	for _, edit := range []string{
		"UPDATE requests SET state = 'approved' WHERE id = $1 AND id <> $2",
		"UPDATE requests SET expires = expires + 1 WHERE id = $1 AND id <> $2",
		"UPDATE requests SET (state, seq, expires, sealed) = (SELECT state, seq, expires, sealed FROM requests WHERE id = $2) WHERE id = $1",
		"UPDATE OR REPLACE requests SET digest = (SELECT digest FROM requests WHERE id = $1) WHERE id = $2",
	} {
		if pgtest.Rerunning() && strings.Contains(edit, "OR REPLACE") {
			continue
		}
		g := start(t, t.TempDir())
		wanted, harmless := g.hold(write(), ask), g.hold(ticket(writeTool, `{}`), ask)
		g.approve(harmless)
		g.exec(edit, wanted, harmless)
		if pending, err := g.Pending(t.Context()); len(pending) != 0 || err != nil {
			t.Fatal(edit, pending, err)
		}
		g.admit(write(), ask, Denied)
		g.hold(write(), ask)
		g.wantLog("decision review rule", "decision review rule", "approval approved", "lapse damaged", "decision deny damaged", "decision review rule")
	}
}

func TestLockedDatabaseRefusesAndRecovers(t *testing.T) {
	g := start(t, t.TempDir())
	g.approve(g.hold(write(), ask))
	running := ticket(writeTool, `{}`)
	g.admit(running, allow, Permitted)
	check(t, g.database().Write(func(tx store.Tx) error {
		if pgtest.Rerunning() { // as another program may, which is not cut off
			check(t, errOf(store.Texts(tx, "SELECT set_config('idle_in_transaction_session_timeout', '0', true)")))
		}
		var all sync.WaitGroup
		all.Go(func() {
			if a, err := g.Admit(t.Context(), write(), ask); a.Permit != nil || err == nil || !strings.Contains(err.Error(), "locked") {
				t.Errorf("got %+v, %v", a, err)
			}
		})
		if g.Finish(running, call.Unknown, done) == nil {
			t.Error("an outcome was written through the lock")
		}
		all.Wait()
		return nil
	}))
	g.admit(write(), ask, Permitted)
	check(t, g.Close())
	events := start(t, g.dir).events()
	if len(events) != 5 || events[3].Outcome+events[4].Outcome != call.Unknown {
		t.Fatalf("logged %+v", events)
	}
}

func TestAnAnswerOutlastsALockedDatabase(t *testing.T) {
	g := start(t, t.TempDir())
	joined, running := write(), write()
	g.approve(g.hold(joined, ask))
	g.admit(running, ask, Permitted)
	check(t, g.database().Write(func(tx store.Tx) error {
		if pgtest.Rerunning() {
			check(t, errOf(store.Texts(tx, "SELECT set_config('idle_in_transaction_session_timeout', '0', true)")))
		}
		if g.Finish(running, call.Executed, done) == nil {
			t.Error("an outcome was written through the lock")
		}
		return nil
	}))
	check(t, g.Close())
	if shared := start(t, g.dir).admit(joined, ask, Shared).Answer; string(shared.JSON) != string(done.JSON) {
		t.Errorf("the caller that had joined got %s", shared.JSON)
	}
}

func TestOneFailureDoesNotSpoilItsGroup(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		broken := allow
		broken.Projections = []call.Projection{{JSON: []byte("{")}}
		var group []*member
		for _, d := range []call.Decision{ask, broken, deny} {
			caller := ticket(writeTool, `{}`)
			caller.blinded = d.Verdict.String()
			group = append(group, &member{do: (&admission{ctx: t.Context(), ticket: caller, judged: d}).run})
		}
		synctest.Wait()
		g.commit(group)
		if group[0].err != nil || group[1].err == nil || group[2].err != nil {
			t.Fatal(group[0].err, group[1].err, group[2].err)
		}
		g.wantLog("decision review rule", "decision deny rule")
	})
}

func TestPanicLeavesTheLedgerServing(t *testing.T) {
	g, caller := start(t, t.TempDir()), write()
	id := g.hold(caller, ask)
	for _, err := range []error{
		g.write(func(x *txn) error { _ = x.remove(id); panic("an argument") }),
		g.read(func(review.Table) error { panic("an argument") }),
	} {
		if err == nil || strings.Contains(err.Error(), "an argument") {
			t.Fatal(err)
		}
	}
	g.approve(id)
	g.Abandon(caller) // it has no permit yet
	g.admit(caller, ask, Permitted)
	g.Abandon(caller)
	g.Abandon(caller)
	g.wantState(id, review.Unknown)
	g.wantLog("decision review rule", "approval approved", "decision allow approved", "outcome unknown_outcome")
}

// A faked clock stops for good if one goroutine waits for a mutex that another holds while it sleeps.
func TestWriteWaitsItsTurnBehindAScrub(t *testing.T) {
	pgtest.OnlySQLite(t)
	faked(t, func(t *testing.T, g *gateway) {
		id, other := g.hold(write(), ask), g.database()
		var all sync.WaitGroup
		defer all.Wait()
		all.Go(func() { _ = other.Write(func(store.Tx) error { time.Sleep(time.Millisecond); return nil }) })
		synctest.Wait()
		all.Go(func() { _ = g.scrub() })
		synctest.Wait()
		if joined := g.hold(write(), ask); joined != id {
			t.Fatal(joined)
		}
	})
}
