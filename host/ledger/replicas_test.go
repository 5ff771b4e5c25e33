package ledger

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

// A cluster is one database and its key. Its replicas have state folders of their own.
type cluster struct {
	*pgtest.Server
	url, key string
}

func (c cluster) storage(t *testing.T) config.Storage {
	return config.Storage{State: t.TempDir(), Database: c.url, KeyFile: c.key}
}

func (c cluster) replica(t *testing.T) *gateway { return startOn(t, c.storage(t)) }

func TestReplicas(t *testing.T) {
	server := pgtest.Start(t, "wal_writer_delay=10s", "autovacuum=off")
	for name, test := range map[string]func(*testing.T, cluster){
		"a wrong or missing key":             wrongKeyIsRefused,
		"an approval wakes another replica":  approvalWakesAnotherReplica,
		"a commit whose answer is lost":      lostCommitRunsNothingAndLosesNothing,
		"an outcome whose answer is lost":    lostOutcomeIsLoggedOnce,
		"a clock that is decades behind":     clocksMayDiffer,
		"a log that lost its unflushed tail": lostTailHidesNoRequest,
		"a failover to an older copy":        failoverVoidsApprovalsOnAllReplicas,
		"a standby that takes over":          takeoverVoidsApprovalsBeforeAnyCall,
		"a mark that is made to last longer": longerMarkOutlivesACrash,
		"a statement that is refused late":   refusedStatementFailsAlone,
	} {
		t.Run(name, func(t *testing.T) {
			url, err := server.NewDatabase()
			c := cluster{server, url, filepath.Join(t.TempDir(), "key")}
			check(t, errors.Join(err, keys.Create(c.key)))
			test(t, c)
		})
	}
}

func wrongKeyIsRefused(t *testing.T, c cluster) {
	s := c.storage(t)
	if _, err := Open(t.Context(), s, nil); !errors.Is(err, ErrNoState) {
		t.Fatal(err)
	}
	own := config.Storage{State: filepath.Dir(c.key), Database: c.url}
	wantRefusal(t, startOn(t, own).Rotate(t.Context()), "give that key to every gateway")
	s.KeyFile = ""
	wantRefusal(t, errOf(Create(t.Context(), s)), "`key_file` or `key`")
	check(t, keys.Create(filepath.Join(s.State, keyFile)))
	wantRefusal(t, errOf(Create(t.Context(), s)), "restore the right one")
}

// Without a notice, a waiter would hear only at a poll, and five of those are further apart than the time allowed.
func approvalWakesAnotherReplica(t *testing.T, c cluster) {
	g, other := c.replica(t), c.replica(t)
	for range 2 {
		mcptest.Eventually(t, "the listener", g.waiters.announced.Load)
		ctx, cancel := context.WithTimeout(t.Context(), 3*idlePoll)
		defer cancel()
		for i := range 5 {
			caller := like(i)
			id, woken := g.hold(caller, ask), make(chan bool)
			go func() { woken <- g.Await(ctx, caller) }()
			mcptest.Eventually(t, "the waiter", g.waiters.any)
			time.Sleep(50 * time.Millisecond) // past the look that its arrival prompts
			if other.approve(id); !<-woken {
				t.Fatal("the call was not woken")
			}
			g.run(caller, ask, call.Executed)
		}
		c.Stop()
		if a, err := g.Admit(t.Context(), write(), allow); a.Permit != nil || err == nil {
			t.Fatal(a, err)
		}
		wantRefusal(t, errOf(g.Admit(t.Context(), write(), allow)), "cannot be reached")
		check(t, c.Resume())
	}
	g.events()
}

func (c cluster) behindRelay(t *testing.T) (*gateway, *pgtest.Relay) {
	relay := c.NewRelay(t)
	c.url = relay.Through(c.url)
	return c.replica(t), relay
}

func wantDoubt(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, store.ErrInDoubt) {
		t.Fatal(err)
	}
}

func lostCommitRunsNothingAndLosesNothing(t *testing.T, c cluster) {
	g, relay := c.behindRelay(t)
	id := g.hold(write(), ask)
	g.approve(id)
	for _, arrives := range []bool{false, true} {
		relay.CutAt(`"verdict":"allow"`, arrives)
		a, err := g.Admit(t.Context(), write(), ask)
		if wantDoubt(t, err); a.Permit != nil {
			t.Fatal("a call in doubt has a permit")
		}
	}
	mcptest.Eventually(t, "the approval to be given back", func() bool { return g.request(id).Unsent == 1 })
	g.run(write(), ask, call.Executed)
	g.wantLog("decision review rule", "approval approved", "decision allow approved", "outcome not_sent", "decision allow approved", "outcome executed")
}

func lostOutcomeIsLoggedOnce(t *testing.T, c cluster) {
	g, relay := c.behindRelay(t)
	for i, arrives := range []bool{true, false} {
		caller := write()
		g.admit(caller, allow, Permitted)
		relay.CutAt(`"type":"outcome"`, arrives)
		wantDoubt(t, g.Finish(caller, call.Unknown, done))
		mcptest.Eventually(t, "the outcome", func() bool { return g.count(audit.Outcome) > i })
	}
	g.wantLog("decision allow policy", "outcome unknown_outcome", "decision allow policy", "outcome unknown_outcome")
}

func clocksMayDiffer(t *testing.T, c cluster) {
	g := c.replica(t)
	id := g.hold(write(), ask)
	synctest.Test(t, func(t *testing.T) { // whose clock says 2000
		behind, err := Open(t.Context(), c.storage(t), nil)
		check(t, err)
		check(t, errors.Join(errOf(behind.Approve(t.Context(), id, owner, "")), behind.Close()))
	})
	g.run(write(), ask, call.Executed)
	g.wantLog("decision review rule", "approval approved", "decision allow approved", "outcome executed")
}

// Another replica opens a request under a number that this one believes it has seen.
func lostTailHidesNoRequest(t *testing.T, c cluster) {
	g, other := c.replica(t), c.replica(t)
	for range 3 {
		g.admit(ticket(readTool, `{}`), deny, Denied)
	}
	c.Crash()
	check(t, c.Resume())
	check(t, pgtest.Exec(c.url, "DELETE FROM tollgate.events")) // in case the crash left any
	id := other.hold(write(), ask)
	for range 3 {
		other.admit(ticket(readTool, `{}`), deny, Denied)
	}
	if g.hold(write(), allow) != id {
		t.Fatal("the request was missed")
	}
	g.events()
}

func failoverVoidsApprovalsOnAllReplicas(t *testing.T, c cluster) {
	g, other := c.replica(t), c.replica(t)
	mcptest.Eventually(t, "the listener", g.waiters.announced.Load)
	id := g.hold(write(), ask)
	g.approve(id)
	older, err := store.Open(g.saved())
	check(t, err)
	defer older.Close()
	g.run(write(), ask, call.Executed)
	check(t, older.Read(func(from store.Tx) error {
		return other.db.Write(func(to store.Tx) error { return store.Copy(to, from) })
	}))
	c.Stop()
	check(t, c.Resume())
	mcptest.Eventually(t, "the approval to be void", func() bool { return other.request(id).State == review.Void })
	if report, err := g.Verify(t.Context()); err != nil || report.Valid || other.hold(write(), ask) == id {
		t.Fatal(report, err)
	}
}

// No replica has a note, as if the one that spent the approval had gone down with the primary.
func takeoverVoidsApprovalsBeforeAnyCall(t *testing.T, c cluster) {
	g := c.replica(t)
	id := g.hold(write(), ask)
	g.approve(id)
	c.Crash()
	check(t, errors.Join(c.Resume(), g.Ping()))
	g.wantState(id, review.Approved)

	check(t, c.StandBy())
	wantRefusal(t, errors.Join(g.Ping(), g.Ping()), "read only")
	check(t, c.Promote())
	again := g.hold(write(), ask)
	g.wantState(id, review.Void)
	g.approve(again)
	check(t, pgtest.Exec(c.url, "CHECKPOINT"))
	c.replica(t).run(write(), ask, call.Executed)
	if g.events(); g.count(eventFailover) != 1 {
		t.Fatal(g.events())
	}
}

func longerMarkOutlivesACrash(t *testing.T, c cluster) {
	l, err := Create(t.Context(), c.storage(t)) // which flushes nothing by itself
	check(t, err)
	defer l.Close()
	for _, seconds := range []int64{60, 7200} {
		check(t, l.Mark(t.Context(), write().call, "call", []call.Mark{{Token: "untrusted", Seconds: seconds}}))
	}
	c.Crash()
	check(t, c.Resume())
	marks, err := c.replica(t).Marks(t.Context())
	if check(t, err); len(marks) != 1 || time.Until(marks[0].Expires) < time.Hour {
		t.Fatal(marks)
	}
}

func refusedStatementFailsAlone(t *testing.T, c cluster) {
	l, err := Create(t.Context(), c.storage(t)) // which writes nothing by itself
	check(t, err)
	defer l.Close()
	var group []*member
	for _, name := range []string{"'a'", "NULL", "'b'"} {
		group = append(group, &member{do: func(x *txn) error { return x.Tx.Exec("INSERT INTO secrets VALUES (" + name + ", '')") }})
	}
	if l.commit(group); group[0].err != nil || group[2].err != nil || !strings.Contains(group[1].err.Error(), "null") {
		t.Fatal(group[0].err, group[1].err, group[2].err)
	}
}

func TestCrowdIsCommittedInParts(t *testing.T) {
	l, err := Create(t.Context(), storage(t, t.TempDir())) // which writes nothing by itself
	check(t, err)
	defer l.Close()
	var group []*member
	var largest int
	for i := range 2*maxGroup + 2 {
		group = append(group, &member{do: func(x *txn) error {
			if largest = max(largest, len(l.queue.group)); i == maxGroup+1 {
				return errors.New("one fails")
			}
			return x.record(audit.Event{Type: "filler"})
		}})
	}
	l.commit(group)
	for i, m := range group {
		if (m.err != nil) != (i == maxGroup+1) {
			t.Fatal(i, m.err)
		}
	}
	if n := len((&gateway{Ledger: l, t: t}).events()); n != len(group)-1 || largest != maxGroup {
		t.Fatal(n, largest)
	}
}
