package ledger

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/epoch"
)

var asAgent = epoch.Actor{Principal: agent.Principal}

func (g *gateway) enterNewEpoch() {
	const id = "e1"
	g.t.Helper()
	_, err := g.CreateSpan(g.t.Context(), epoch.Span{Kind: epoch.Epoch, ID: id}, asAgent)
	check(g.t, err)
	_, err = g.Enter(g.t.Context(), epoch.Epoch, id, asAgent)
	check(g.t, err)
}

func (g *gateway) seal() {
	const id = "e1"
	g.t.Helper()
	_, err := g.AdvanceSpan(g.t.Context(), epoch.Epoch, id, epoch.Sealed, "", asAgent)
	check(g.t, err)
}

// stampOfNext returns the epoch that the next call's server is told, whether that is a process or a function.
func (g *gateway) stampOfNext() string {
	g.t.Helper()
	c, err := g.redeemer.Redeem(g.admit(ticket(readTool, `{}`), allow, Permitted).Permit)
	check(g.t, err)
	return c.Meta.Get(call.MetaEpoch).AsString()
}

func TestNoCallSlipsInAfterASeal(t *testing.T) {
	dir := t.TempDir()
	gateways := []*gateway{start(t, dir), start(t, dir), start(t, dir)}
	gateways[0].enterNewEpoch()
	var started, racing sync.WaitGroup
	for n := range 12 {
		started.Add(1)
		racing.Go(func() {
			g, begun := gateways[n%len(gateways)], sync.OnceFunc(started.Done)
			defer begun()
			for {
				a, err := g.Admit(t.Context(), ticket(readTool, `{}`), allow)
				if begun(); a.State != Permitted {
					if err != nil || a.Notice.Code != epoch.CodeEpochSealed {
						t.Errorf("got %+v, %v", a, err)
					}
					return
				}
			}
		})
	}
	started.Wait()
	gateways[0].seal()
	racing.Wait()
	sealed := false
	for _, e := range gateways[0].events() {
		sealed = sealed || e.Type == "epoch_sealed"
		if e.Type == audit.Decision && (e.Epoch != "e1" || sealed != (e.Verdict == "deny")) {
			t.Fatalf("sealed is %v at %+v", sealed, e)
		}
	}
}

func TestACallReadsNoPointersUnlessTheyHaveChanged(t *testing.T) {
	dir := t.TempDir()
	g, other := start(t, dir), start(t, dir)
	other.enterNewEpoch()
	g.stampOfNext()
	other.stampOfNext()
	g.exec("DROP TABLE pointers") // so that a look at it fails
	for _, next := range []*gateway{g, g, other, g} {
		if got := next.stampOfNext(); got != "e1" {
			t.Fatalf("the stamp is %q", got)
		}
	}
}

func TestAPointerThatWasRolledBackIsForgotten(t *testing.T) {
	g := start(t, t.TempDir())
	g.enterNewEpoch()
	failure := errors.New("the disk is full")
	err := g.write(func(x *txn) error { // a change, and then a call that shares its transaction
		check(t, x.spans().Point(agent.Principal, epoch.Epoch, ""))
		x.where = whereabouts{uncommitted: true}
		_, err := x.pointersOf(agent.Principal)
		return errors.Join(err, failure)
	})
	if got := g.stampOfNext(); got != "e1" || !errors.Is(err, failure) {
		t.Fatalf("the stamp is %q after %v", got, err)
	}
}

func TestASealHoldsBackAnApprovedCallButNotAnOutcomeThatIsOwed(t *testing.T) {
	g := start(t, t.TempDir())
	g.enterNewEpoch()
	ran, waits := write(), ticket(writeTool, `{"path":"b"}`)
	id := g.hold(ran, ask)
	g.approve(id)
	g.run(ran, ask, call.Executed)
	g.approve(g.hold(waits, ask))
	g.seal()
	g.admit(g.Join(ran.call, id), ask, Shared)
	g.admit(waits, ask, Denied)
	for _, e := range g.events() {
		if e.Epoch != "e1" {
			t.Errorf("no stamp on %+v", e)
		}
	}
	_, err := g.Exit(t.Context(), epoch.Epoch, asAgent)
	check(t, err)
	g.admit(newTicket(waits.call), ask, Permitted) // its approval was not spent
}

func TestAnEpochThatIsGoneCountsAsSealed(t *testing.T) {
	dir := t.TempDir()
	first := start(t, dir)
	first.enterNewEpoch()
	first.exec("DELETE FROM spans")
	g := start(t, dir)
	g.admit(write(), allow, Denied)
	_, err := g.Exit(t.Context(), epoch.Epoch, asAgent)
	check(t, err)
	g.admit(write(), allow, Permitted)
}

func TestSpansAreBounded(t *testing.T) {
	g := start(t, t.TempDir())
	refused := func(s epoch.Span, words string) {
		t.Helper()
		s.Kind = epoch.Epoch
		if _, err := g.CreateSpan(t.Context(), s, asAgent); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	refused(epoch.Span{ID: strings.Repeat("a", 129)}, "is not an id")
	refused(epoch.Span{ID: "a", Words: epoch.Words{Description: strings.Repeat("a", 4001)}}, "over the limit of 4000 bytes")
	refused(epoch.Span{ID: "a", Words: epoch.Words{Description: "\xff"}}, "not valid UTF-8")
	refused(epoch.Span{ID: "a", Words: epoch.Words{RootIntents: make([]string, 65)}}, "the limit is 64")
	check(t, g.write(func(x *txn) (err error) {
		for range epoch.MaxActive {
			err = errors.Join(err, x.spans().Put(&epoch.Span{Kind: epoch.Epoch, ID: newID(), State: epoch.Active}, 0))
		}
		return err
	}))
	refused(epoch.Span{ID: "a"}, "1000 epochs are active")
}

func TestAnEditDoesNotReopenAnEpoch(t *testing.T) {
	for edit, want := range map[string]epoch.State{
		"UPDATE spans SET state = 'active'": epoch.Sealed,
		"UPDATE spans SET state = 'active', sealed = (SELECT sealed FROM spans WHERE id = 'open')": epoch.Damaged,
	} {
		dir := t.TempDir()
		first := start(t, dir)
		first.enterNewEpoch()
		_, err := first.CreateSpan(t.Context(), epoch.Span{Kind: epoch.Epoch, ID: "open"}, asAgent)
		check(t, err)
		first.seal()
		first.exec(edit)
		g := start(t, dir)
		g.admit(write(), allow, Denied)
		if _, err := g.Enter(t.Context(), epoch.Epoch, "e1", asAgent); err == nil {
			t.Errorf("it was entered after %s", edit)
		}
		if spans, err := g.Spans(t.Context(), epoch.Epoch, "", 0); err != nil || spans[0].State != want || spans[1].State != epoch.Active {
			t.Errorf("got %s, %v after %s", call.Marshal(spans), err, edit)
		}
	}
}

func TestOnlyAReviewersWordsAreLogged(t *testing.T) {
	g := start(t, t.TempDir())
	const secret = "from an argument"
	words := epoch.Words{Description: secret, RootIntents: []string{secret}, AgentID: secret, WorkingBranch: secret}
	for kind, end := range map[epoch.Kind]epoch.State{epoch.Epoch: epoch.Sealed, epoch.Session: epoch.Completed} {
		for summary, by := range map[string]epoch.Actor{secret: asAgent, "from a person": {Reviewer: "ana"}} {
			s, err := g.CreateSpan(t.Context(), epoch.Span{Kind: kind, ID: newID(), Words: words}, asAgent)
			check(t, err)
			_, err = g.AdvanceSpan(t.Context(), kind, s.ID, end, summary, by)
			check(t, err)
		}
	}
	if log := string(call.Marshal(g.events())); strings.Contains(log, secret) || strings.Count(log, "from a person") != 2 {
		t.Errorf("the log is %s", log)
	}
}

func TestACallerEndsOnlyItsOwnSessions(t *testing.T) {
	g := start(t, t.TempDir())
	s, err := g.CreateSpan(t.Context(), epoch.Span{Kind: epoch.Session, Words: epoch.Words{AgentID: "planner"}}, asAgent)
	check(t, err)
	other := epoch.Actor{Principal: "ci"}
	_, err = g.Enter(t.Context(), epoch.Session, s.ID, other)
	check(t, err)
	if _, err := g.AdvanceSpan(t.Context(), epoch.Session, s.ID, epoch.Abandoned, "", other); err == nil || !strings.Contains(err.Error(), "created by another") {
		t.Errorf("got %v", err)
	}
	_, err = g.AdvanceSpan(t.Context(), epoch.Session, s.ID, epoch.Completed, "", asAgent)
	check(t, err)
}
