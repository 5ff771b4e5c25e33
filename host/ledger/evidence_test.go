package ledger

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
)

func (g *gateway) report() audit.Report {
	g.t.Helper()
	report, err := g.Verify(g.t.Context())
	if check(g.t, err); !report.Valid {
		g.t.Fatal("a false alarm:", *report.Fault)
	}
	return report
}

func TestTheLogIsSignedSoonAndAtExit(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		g.admit(write(), deny, Denied)
		if signed := g.report().Signed; signed != 0 {
			t.Fatal("the call itself signed", signed)
		}
		time.Sleep(checkpointEvery)
		synctest.Wait()
		g.admit(write(), deny, Denied)
		soon := g.report().Signed
		check(t, g.Close())
		if atExit := start(t, g.dir).report().Signed; soon != 1 || atExit != 2 {
			t.Fatal(soon, atExit)
		}
	})
}

func TestALogThatCannotBeSignedIsCounted(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		g.admit(write(), deny, Denied)
		time.Sleep(checkpointEvery)
		synctest.Wait()
		before := g.LogFailures()
		g.exec("DELETE FROM events")
		time.Sleep(checkpointEvery)
		if synctest.Wait(); before != 0 || g.LogFailures() != 1 {
			t.Fatal(before, g.LogFailures())
		}
	})
}

func TestRetentionPrunesOldEventsAndTheLogStillVerifies(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		var failures atomic.Int64
		g.Keep(Keeping{Retain: 24 * time.Hour, Signed: func(audit.Checkpoint) {}, Failed: func(error) { failures.Add(1) }})
		g.approve(g.hold(write(), ask))
		g.run(write(), ask, call.Executed) // which leaves a note of an event that will be pruned
		synctest.Wait()
		shiftClock(t, 23*time.Hour)
		g.admit(write(), deny, Denied)
		shiftClock(t, 2*time.Hour)
		time.Sleep(checkpointEvery)
		synctest.Wait()
		g.wantLog("decision deny rule", "pruned")
		if report := g.report(); report.Pruned != 4 || report.Signed != 6 || failures.Load() != 0 {
			t.Fatal(report, failures.Load())
		}
	})
}

// Four processes write while this one signs, rotates, prunes and verifies, and then they are killed.
func TestNoFalseAlarmWithFourWritersOrAfterACrash(t *testing.T) {
	g := start(t, t.TempDir())
	all := spawn(t, g.dir)
	all.say("flood\nflood\nflood")
	heard := make(chan map[string]int)
	go func() { heard <- all.hear() }()
	verifier := start(t, g.dir)
	for round, flooding := 0, true; flooding || round < 3; round++ {
		changed := make(chan error)
		go func() {
			if round%2 == 1 {
				changed <- g.Rotate(t.Context())
			} else {
				changed <- errOf(g.log.Prune(t.Context(), time.Now().Add(-100*time.Millisecond)))
			}
		}()
		verifier.report()
		check(t, errOf(verifier.Checkpoint(t.Context())))
		check(t, <-changed)
		select {
		case answers := <-heard:
			if flooding = false; answers["<nil>"] != processes*callers {
				t.Fatal(answers)
			}
		default:
		}
	}
	for _, c := range all {
		check(t, c.Process.Kill())
	}
	var bundle strings.Builder
	check(t, start(t, g.dir).Bundle(t.Context(), &bundle, audit.Filter{Last: 1}))
	if report := verifier.report(); report.Signed < processes*callers*floodCalls {
		t.Fatal(report)
	}
}
