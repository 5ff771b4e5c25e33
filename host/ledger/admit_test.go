package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// faked runs a test on a gateway whose clock moves only when all is at rest.
func faked(t *testing.T, test func(*testing.T, *gateway)) {
	synctest.Test(t, func(t *testing.T) { test(t, start(t, t.TempDir())) })
}

func TestAllowIsRecordedFirstAndItsOutcomeSoon(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		caller := write()
		a := g.admit(caller, allow, Permitted)
		g.wantLog("decision allow policy")
		if c, err := g.redeemer.Redeem(a.Permit); c != caller.call || a.Notice.ID != g.events()[0].Call {
			t.Fatal(c, err, a.Notice)
		}
		check(t, g.Finish(caller, call.Executed, done))
		time.Sleep(100 * time.Millisecond)
		g.wantLog("decision allow policy", "outcome executed")
		if _, err := g.Admit(t.Context(), caller, allow); err == nil || g.Finish(caller, call.Executed, done) == nil {
			t.Fatal("a ticket was used twice")
		}

		caller = write()
		g.admit(caller, allow, Permitted)
		check(t, g.Finish(caller, call.Failed, done))
		check(t, g.Close())
		start(t, g.dir).wantLog("decision allow policy", "outcome executed", "decision allow policy", "outcome failed")
	})
}

func TestAnythingButAllowOrReviewDenies(t *testing.T) {
	g := start(t, t.TempDir())
	g.admit(write(), call.Decision{}, Denied)
	g.admit(write(), call.Decision{Verdict: call.Pass}, Denied)
	id, err := g.Refuse(t.Context(), agent, strings.Repeat("é", 1<<20), call.CodeUnknownTool)
	check(t, err)
	g.wantLog("decision deny", "decision deny", "decision deny unknown_tool")
	if e := g.events()[2]; e.Call != id || len(e.Tool) > 210 {
		t.Fatalf("logged %s with a name of %d bytes", e.Call, len(e.Tool))
	}
}

func TestApprovalRunsOnceAndIsShared(t *testing.T) {
	g := start(t, t.TempDir())
	first, second, late := write(), ticket(writeTool, `{ "p\u0061th": "a" }`), write()
	id := g.hold(first, ask)
	if g.hold(first, ask) != id || g.hold(second, allow) != id {
		t.Fatal("an identical call has another request")
	}
	g.approve(id[:6])
	if !g.Await(t.Context(), first) {
		t.Fatal("an approval before Await was lost")
	}
	g.admit(write(), deny, Denied)
	gone, leave := context.WithCancel(t.Context())
	leave()
	if _, err := g.Admit(gone, write(), ask); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	g.admit(first, ask, Permitted)
	g.hold(second, ask)
	g.hold(late, ask)
	failure := call.ErrorAnswer(1, "no")
	check(t, g.Finish(first, call.Failed, failure))
	if g.hold(write(), ask) == id {
		t.Fatal("a call after the finish joined the old request")
	}
	for _, joiner := range []*Ticket{second, late} {
		if a := g.admit(joiner, ask, Shared); !a.Answer.Error || !bytes.Equal(a.Answer.JSON, failure.JSON) {
			t.Fatalf("shared %+v", a.Answer)
		}
	}
	g.wantLog("decision review rule", "decision review joined", "approval approved", "decision deny rule", "decision allow approved",
		"decision review joined", "outcome failed", "decision review rule", "shared approved failed", "shared approved failed")
}

func TestApprovalCoversOnlyTheIdenticalCall(t *testing.T) {
	g := start(t, t.TempDir())
	g.approve(g.hold(write(), ask))
	g.hold(ticket(writeTool, `{"path":"b"}`), ask)
	g.hold(ticket(readTool, `{"path":"a"}`), ask)
	g.hold(newTicket(&call.Call{Target: writeTool, Caller: call.NewCaller("ci", nil, nil, ""), Arguments: write().call.Arguments}), ask)
	check(t, g.Close())
	start(t, g.dir).admit(write(), ask, Permitted)
}

func TestApprovalIsJudgedAgainstTheRulesAgain(t *testing.T) {
	asked, brief := asking(demand("a", 1, "lead"), demand("b", 1)), demand("b", 1)
	brief.TTL /= 2
	for name, c := range map[string]struct {
		now  call.Decision
		want State
	}{
		"same":           {asked, Permitted},
		"allow":          {allow, Permitted},
		"less":           {asking(demand("a", 1)), Permitted},
		"another rule":   {asking(demand("a", 1, "lead"), demand("c", 1)), Waiting},
		"another role":   {asking(demand("b", 1, "lead")), Waiting},
		"more approvers": {asking(demand("a", 2, "lead")), Waiting},
		"a shorter life": {asking(brief), Waiting},
		"no demands":     {call.Decision{Verdict: call.Review}, Waiting},
	} {
		t.Run(name, func(t *testing.T) {
			g, caller, other := start(t, t.TempDir()), write(), write()
			id := g.hold(caller, asked)
			g.hold(other, asked)
			g.approve(id)
			next := g.admit(caller, c.now, c.want).Notice.ID
			if (next == id) != (c.want == Permitted) || g.hold(other, asked) != next {
				t.Fatalf("request %s became %s", id, next)
			}
		})
	}
}

func TestGatewaysWithDifferentRulesSettleOnOneRequest(t *testing.T) {
	g, before, after := start(t, t.TempDir()), write(), write()
	changed := asking(demand("changed", 1))
	old, id := g.hold(before, ask), g.hold(after, changed)
	if id == old || g.hold(before, ask) != id || g.hold(after, changed) != id {
		t.Fatal("they did not")
	}
}

func TestExpiry(t *testing.T) {
	short := demand("short", 1)
	short.TTL = time.Minute
	both := asking(demand("long", 1), short)
	for name, c := range map[string]struct {
		decide       func(*Ledger, context.Context, string, review.Reviewer, string) (review.Request, error)
		life         time.Duration
		before, then State
	}{
		"pending":  {nil, 3 * time.Hour, Waiting, Expired},
		"approved": {(*Ledger).Approve, time.Minute, Permitted, Expired},
		"rejected": {(*Ledger).Reject, time.Minute, Rejected, Rejected},
	} {
		t.Run(name, func(t *testing.T) {
			faked(t, func(t *testing.T, g *gateway) {
				joiner := write()
				ids := []string{g.hold(joiner, both), g.hold(ticket(writeTool, `{}`), both)}
				elapse(t, time.Hour+time.Second)
				for _, id := range ids {
					if c.decide != nil {
						_, err := c.decide(g.Ledger, t.Context(), id, owner, "")
						check(t, err)
						c.life = time.Minute + time.Second
					}
				}
				elapse(t, c.life-time.Second-time.Microsecond)
				if a := g.admit(ticket(writeTool, `{}`), allow, c.before); a.Notice.ID != ids[1] {
					t.Fatal("the request ended early")
				}
				time.Sleep(time.Microsecond)
				if a := g.admit(write(), allow, Permitted); a.Notice.ID == ids[0] {
					t.Fatal("the request ended late")
				}
				g.admit(joiner, both, c.then)
			})
		})
	}
}

func TestAwaitSeesOtherGatewaysAndExpiry(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		other, caller := start(t, g.dir), write()
		id := g.hold(caller, ask)
		hold, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if g.Await(hold, caller) {
			t.Fatal("woken by nothing")
		}
		time.AfterFunc(time.Second, func() {
			if _, err := other.Reject(t.Context(), id, owner, "not today"); err != nil {
				t.Error(err)
			}
		})
		began := time.Now()
		a, err := g.pass(t.Context(), caller, ask)
		if err != nil || a.State != Rejected || !strings.Contains(a.Notice.Reason, "not today") || time.Since(began) > time.Second+busyPoll {
			t.Fatal(a, err, time.Since(began))
		}

		caller = ticket(writeTool, `{}`)
		g.hold(caller, ask)
		elapse(t, 4*time.Hour-time.Second)
		if a, err := g.pass(t.Context(), caller, ask); err != nil || a.State != Expired {
			t.Fatal(a, err)
		}
	})
}

func TestCallThatWasNotSentKeepsItsApproval(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		g.approve(g.hold(write(), ask))
		for range 3 {
			caller := write()
			g.admit(caller, ask, Permitted)
			check(t, g.Finish(caller, call.NotSent, done))
			time.Sleep(ttl / 3)
		}
		g.hold(write(), ask)
	})
}

func TestOnlyADeadGatewaysCallIsLost(t *testing.T) {
	faked(t, func(t *testing.T, g *gateway) {
		runner, joiner := start(t, g.dir), write()
		id := g.hold(joiner, ask)
		g.approve(id)
		runner.admit(write(), ask, Permitted)
		time.Sleep(time.Hour)
		g.hold(joiner, ask)

		check(t, runner.Close())
		if a, err := g.pass(t.Context(), joiner, ask); err != nil || a.State != OutcomeUnknown || a.Notice.ID != id {
			t.Fatal(a, err)
		}
		g.admit(write(), allow, OutcomeUnknown)
		g.wantLog("decision review rule", "approval approved", "decision allow approved",
			"outcome lost unknown_outcome", "shared lost unknown_outcome", "shared lost unknown_outcome")
	})
}

func TestQueueIsBoundedForEachPrincipal(t *testing.T) {
	g := start(t, t.TempDir())
	check(t, g.write(func(x *txn) (err error) {
		for i := 1; i < review.MaxOpen && err == nil; i++ {
			r := review.New(newID(), fmt.Sprint(i), write().call, ask, x.now)
			err = x.change(r, about(r, "filler", ""))
		}
		return err
	}))
	g.hold(write(), ask)
	if a := g.admit(ticket(writeTool, `{}`), ask, Denied); a.Notice.Code != CodeQueueFull {
		t.Fatal(a.Notice)
	}
	advised := ask
	advised.Advice = []call.Advice{{Provider: "jev", Choice: call.Review, Code: call.CodeProvider}}
	if a := g.admit(ticket(writeTool, `{}`), advised, Denied); a.Notice.Code != CodeQueueFull {
		t.Fatal(a.Notice)
	}
	g.admit(ticket(writeTool, `{}`), allow, Rejected) // a full queue shakes no advice off
	g.hold(write(), ask)
	g.hold(newTicket(&call.Call{Target: writeTool, Caller: call.NewCaller("ci", nil, nil, "")}), ask)
}

func TestLargestCallIsShownWhole(t *testing.T) {
	g := start(t, t.TempDir())
	arguments := `{ "a": "\ud800` + strings.Repeat("x", jsontree.MaxBytes-20) + `" }`
	id := g.hold(ticket(writeTool, arguments), ask)
	pending, err := g.Pending(t.Context())
	if check(t, err); len(pending) != 1 || pending[0].Arguments != nil || string(g.request(id).Arguments) != arguments {
		t.Fatal("the arguments changed")
	}
}
