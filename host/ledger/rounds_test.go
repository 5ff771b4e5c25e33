package ledger

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/store"
)

func (g *gateway) next(state string) *Ticket {
	g.t.Helper()
	t, err := g.Ticket(write().call, state)
	check(g.t, err)
	return t
}

// asked runs a first round under d, with an approval if it needs one, up to the server's question.
func (g *gateway) asked(d call.Decision) (state, request string) {
	g.t.Helper()
	t := write()
	if d.Verdict == call.Review {
		request = g.hold(t, d)
		g.approve(request)
	}
	g.admit(t, d, Permitted)
	return g.Continue(t, []byte(`"server's"`)), request
}

func (g *gateway) wantState(id string, want review.State) {
	g.t.Helper()
	if r, err := g.Request(g.t.Context(), id); err != nil || r.State != want {
		g.t.Fatalf("the request is %s, want %s (%v)", r.State, want, err)
	}
}

func (g *gateway) rows(table string) (n int64) {
	check(g.t, g.db.Read(func(tx store.Tx) (err error) {
		n, err = store.Int(tx, "SELECT count(*) FROM "+table)
		return err
	}))
	return n
}

func TestOneApprovalCoversAllRounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, t.TempDir())
		state, _ := g.asked(ask)
		joined := make(chan Admission)
		go func() {
			a, _ := g.pass(t.Context(), write(), ask)
			joined <- a
		}()
		time.Sleep(roundLife - time.Second)

		other := start(t, g.dir)
		second := other.next(state)
		c, err := other.redeemer.Redeem(other.admit(second, ask, Permitted).Permit)
		if err != nil || string(c.Round.State) != `"server's"` {
			t.Fatal(c, err)
		}
		third := g.next(other.Continue(second, nil))
		g.admit(g.next(state), ask, Denied) // a replay does not end the call
		if g.admit(third, ask, Permitted); third.call.Round.State != nil {
			t.Errorf("the server's state is %q", third.call.Round.State)
		}
		check(t, g.Finish(third, call.Executed, done))
		if a := <-joined; a.State != Shared || string(a.Answer.JSON) != string(done.JSON) {
			t.Errorf("the joiner got %+v", a)
		}
		g.wantLog("decision review rule", "approval approved", "decision allow approved", "outcome input_required", "decision review joined",
			"decision allow approved", "outcome input_required", "decision deny bad_request_state",
			"decision allow approved", "outcome executed", "shared approved executed")
		if events := g.events(); events[9].Call != events[0].Call || events[9].Round != 3 {
			t.Errorf("the last round is logged as %+v", events[9])
		}
	})
}

func TestStateIsSpentOnce(t *testing.T) {
	g := start(t, t.TempDir())
	state, _ := g.asked(allow)
	var permits atomic.Int64
	var all sync.WaitGroup
	for _, g := range []*gateway{g, start(t, g.dir), start(t, g.dir)} {
		for range 8 {
			ticket := g.next(state)
			all.Go(func() {
				if a, err := g.Admit(t.Context(), ticket, allow); err != nil {
					t.Error(err)
				} else if a.Permit != nil {
					permits.Add(1)
				}
			})
		}
	}
	if all.Wait(); permits.Load() != 1 {
		t.Errorf("%d permits", permits.Load())
	}
}

func TestStateFitsOneCallForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, t.TempDir())
		state, _ := g.asked(allow)
		foreign, _ := start(t, t.TempDir()).asked(allow)
		stranger := *write().call
		stranger.Caller = call.NewCaller("ci", nil, nil, "")
		for _, c := range []*call.Call{&stranger, ticket(writeTool, `{"path":"b"}`).call, ticket(readTool, `{"path":"a"}`).call} {
			if _, err := g.Ticket(c, state); !errors.Is(err, errForeignState) {
				t.Errorf("another call: %v", err)
			}
		}
		for _, bad := range []string{"?", "AA", state[4:], strings.ToLower(state), foreign} {
			if _, err := g.Ticket(write().call, bad); !errors.Is(err, errForeignState) {
				t.Errorf("%q: %v", bad, err)
			}
		}
		late := g.next(state)
		g.admit(g.next(state), allow, Permitted)
		time.Sleep(roundLife)
		if _, err := g.Ticket(write().call, state); !errors.Is(err, errExpiredState) {
			t.Error(err)
		}
		state, _ = g.asked(allow)
		if g.admit(g.next(state), allow, Permitted); g.rows("spent_rounds") != 1 {
			t.Error("the old mark is still there")
		}
		g.admit(late, allow, Denied)
	})
}

func TestLaterRoundObeysTheRules(t *testing.T) {
	for _, c := range []struct {
		first, later call.Decision
		code         call.Code
	}{{allow, deny, deny.Code}, {ask, deny, deny.Code}, {allow, ask, CodeRulesChanged}, {ask, asking(demand("writes", 2)), CodeRulesChanged}} {
		g := start(t, t.TempDir())
		state, request := g.asked(c.first)
		if a := g.admit(g.next(state), c.later, Denied); a.Notice.Code != c.code {
			t.Errorf("got %+v, want %s", a.Notice, c.code)
		}
		g.admit(g.next(state), c.first, Denied)
		if request != "" {
			g.wantState(request, review.Failed)
		}
	}
}

func TestLaterRoundNeedsThePreviewThatWasApproved(t *testing.T) {
	g, seen, changed := start(t, t.TempDir()), ask, ask
	seen.Preview, changed.Preview = jsontree.MustParse(`{"rows":1}`), jsontree.MustParse(`{"rows":9000}`)
	state, request := g.asked(seen)
	second := g.next(state)
	g.admit(second, seen, Permitted)
	if a := g.admit(g.next(g.Continue(second, nil)), changed, Denied); a.Notice.Code != CodePreviewChanged {
		t.Fatal(a.Notice)
	}
	g.wantState(request, review.Failed)
}

func TestRejectionOutranksALaterRound(t *testing.T) {
	g := start(t, t.TempDir())
	state, _ := g.asked(allow)
	_, err := g.Reject(t.Context(), g.hold(write(), ask), owner, "")
	check(t, err)
	g.admit(g.next(state), allow, Denied)
}

func TestUnsentLaterRoundKeepsTheApprovalSpent(t *testing.T) {
	g := start(t, t.TempDir())
	state, request := g.asked(ask)
	second := g.next(state)
	g.admit(second, ask, Permitted)
	check(t, g.Finish(second, call.NotSent, done))
	if g.hold(write(), ask) == request {
		t.Error("the request is still open")
	}
}

func TestAbandonedRoundEndsAsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, t.TempDir())
		_, request := g.asked(ask)
		time.Sleep(roundLife + 2*idlePoll)
		g.wantState(request, review.Unknown)
		g.admit(write(), ask, OutcomeUnknown)
	})
}

func TestRuleSetIsKeyed(t *testing.T) {
	g, d := start(t, t.TempDir()), allow
	g.admit(write(), d, Permitted)
	d.RuleSet[0]++
	g.admit(write(), d, Permitted)
	events := g.events()
	if id := events[1].RuleSet; id != g.RuleSetID(d.RuleSet) || id == events[0].RuleSet || id == start(t, t.TempDir()).RuleSetID(d.RuleSet) {
		t.Errorf("the rule sets are %s and %s", events[0].RuleSet, id)
	}
}
