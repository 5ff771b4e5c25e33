package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

// backUp copies tables, and returns what puts them back.
func (g *gateway) backUp(tables ...string) (restore func()) {
	for _, table := range tables {
		g.exec("CREATE TABLE old_" + table + " AS SELECT * FROM " + table)
	}
	return func() {
		for _, table := range tables {
			g.exec("DELETE FROM " + table)
			g.exec("INSERT INTO " + table + " SELECT * FROM old_" + table)
		}
	}
}

// G18.
func TestRestoredDatabaseRepeatsNothing(t *testing.T) {
	pgtest.OnlySQLite(t)
	faked(t, func(t *testing.T, g *gateway) {
		id := g.hold(write(), ask)
		g.approve(id)
		check(t, g.Close())
		path := filepath.Join(g.dir, databaseFile)
		backup, err := os.ReadFile(path)
		check(t, err)
		g = start(t, g.dir)
		g.run(write(), ask, call.Executed)
		check(t, g.Close())
		check(t, os.WriteFile(path, backup, 0o600))

		for range 2 {
			g = start(t, g.dir)
			synctest.Wait()
			if n := g.count(audit.Rollback); n != 1 {
				t.Fatalf("%d rollbacks are logged", n)
			}
		}
		if report, err := g.Verify(t.Context()); err != nil || report.Valid || report.Fault.Kind != "rolled_back" {
			t.Fatal(report, err)
		}
		if g.request(id).State != review.Void || g.hold(write(), ask) == id {
			t.Fatal("the approval is back")
		}
	})
}

func TestRestoredRowRepeatsNothing(t *testing.T) {
	for name, use := range map[string]func(*gateway, review.Grant){
		"spent": func(g *gateway, grant review.Grant) {
			g.run(write(), grantable, call.NotSent)
			g.run(write(), grantable, call.Executed)
			check(t, errOf(g.RevokeGrant(t.Context(), grant.ID, owner, "")))
		},
		"revoked": func(g *gateway, grant review.Grant) { check(t, errOf(g.Revoke(t.Context(), grant.Request, owner, ""))) },
	} {
		g := start(t, t.TempDir())
		grant := g.grant()
		restore := g.backUp("requests", "payloads", "grants")
		use(g, grant)
		restore()
		if len(g.grants()) != 0 || g.hold(write(), grantable) == grant.Request || g.count(audit.Rollback) != 2 {
			t.Error(name, g.events())
		}
	}
}

func TestRestoredRoundOfAnApprovedCallIsRefused(t *testing.T) {
	g, first := start(t, t.TempDir()), write()
	g.approve(g.hold(first, ask))
	g.admit(first, ask, Permitted)
	state, restore := g.Continue(first, nil), g.backUp("requests", "spent_rounds")
	for _, want := range []State{Permitted, Denied} {
		next, err := g.Ticket(first.call, state)
		check(t, err)
		g.admit(next, ask, want)
		restore()
	}
}

func TestNothingRunsWithoutItsNote(t *testing.T) {
	g := start(t, t.TempDir())
	g.approve(g.hold(write(), ask))
	check(t, os.Remove(string(g.notes)))
	if a, err := g.Admit(t.Context(), write(), ask); a.Permit != nil || err == nil {
		t.Fatal(a, err)
	}
	check(t, g.Close())
	start(t, g.dir).admit(write(), ask, Permitted)
}

func TestOldNotesArePruned(t *testing.T) {
	dir := notes(t.TempDir())
	for i := range keptNotes + 2 {
		n := note{Until: wallClock().Add(-time.Second)}
		if i == 0 {
			n.Until = wallClock().Add(time.Hour)
		}
		path, written := filepath.Join(string(dir), fmt.Sprint(i)), time.Unix(int64(1e9+i), 0)
		check(t, errors.Join(os.WriteFile(path, call.Marshal(n), 0o600), os.Chtimes(path, written, written)))
	}
	dir.prune(wallClock())
	if all, err := dir.all(); err != nil || len(all) != keptNotes+1 || all[0].name != "0" || all[1].name != "2" {
		t.Fatal(len(all), err)
	}
}

// G10.
func TestCallMayOutlastItsApproval(t *testing.T) {
	g, caller := start(t, t.TempDir()), write()
	id := g.hold(caller, ask)
	g.approve(id)
	shiftClock(t, ttl-time.Minute)
	g.admit(caller, ask, Permitted)
	shiftClock(t, 4*time.Minute)
	if check(t, g.Finish(caller, call.Executed, done)); g.request(id).State != review.Executed {
		t.Fatal(g.request(id).State)
	}
}

// G11, where nothing has looked at the approval since it expired.
func TestClockSetBackRevivesNothing(t *testing.T) {
	for name, witness := range map[string]func(*gateway){
		"an event":   func(g *gateway) { g.admit(ticket(readTool, `{}`), deny, Denied) },
		"the ticker": (*gateway).markTime,
	} {
		t.Run(name, func(t *testing.T) {
			faked(t, func(t *testing.T, g *gateway) {
				grant, waiting := g.grant(), g.hold(ticket(writeTool, `{}`), ask)
				synctest.Wait()
				shiftClock(t, ttl)
				witness(g)
				shiftClock(t, -ttl)
				other := start(t, g.dir)
				if other.hold(write(), grantable) == grant.Request || g.request(waiting).State != review.Pending || g.count(audit.ClockSetBack) != 1 {
					t.Fatal(g.events())
				}
			})
		})
	}
}

func TestClockThatRanAheadDoesNoLastingHarm(t *testing.T) {
	const leap = 50 * 365 * 24 * time.Hour
	faked(t, func(t *testing.T, g *gateway) {
		synctest.Wait()
		shiftClock(t, leap)
		ahead := g.hold(ticket(writeTool, `{}`), ask)
		shiftClock(t, -leap)
		g.approve(g.hold(write(), ask))
		g.run(write(), ask, call.Executed)
		if shiftClock(t, 4*time.Hour); g.request(ahead).State != review.Expired {
			t.Fatal(g.request(ahead).Expires)
		}
	})
}
