package ledger

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func (g *gateway) keyed(t *Ticket) *Ticket {
	check(g.t, g.SetKey(t, "order-0001"))
	return t
}

func TestResumeRunsOnceAndOpensNothing(t *testing.T) {
	g, ctx := start(t, t.TempDir()), t.Context()
	id, stranger := g.hold(write(), ask), &call.Call{Target: writeTool, Caller: call.NewCaller("ci", nil, nil, ""), Arguments: write().call.Arguments}
	wantErr(t, errOf(g.Stored(ctx, "ci", id)), review.ErrNotFound)
	wantErr(t, errOf(g.Stored(ctx, "local", id[:8])), review.ErrNotFound)
	s, err := g.Stored(ctx, "local", id)
	if err != nil || s.End != nil || string(s.Arguments) != `{"path":"a"}` {
		t.Fatal(s, err)
	}
	g.hold(g.Join(write().call, id), allow)
	g.approve(id)
	g.admit(g.Join(ticket(writeTool, `{}`).call, id), allow, Denied)
	g.admit(g.Join(write().call, id), deny, Denied)
	g.run(g.Join(write().call, id), ask, call.Executed)
	g.admit(g.Join(write().call, id), deny, Shared)
	g.admit(g.Join(stranger, id), allow, OutcomeUnknown)
	if s, err = g.Stored(ctx, "local", id); err != nil || !bytes.Equal(s.End.Answer.JSON, done.JSON) {
		t.Fatal(s, err)
	}

	again := g.hold(write(), ask)
	g.approve(again)
	g.admit(g.Join(write().call, again), asking(demand("new", 1)), Denied)
	if pending, err := g.Pending(ctx); len(pending) != 0 || err != nil || g.request(again).RanAt.IsZero() {
		t.Fatal(pending, err)
	}
	shiftClock(t, 24*time.Hour)
	g.admit(g.Join(write().call, id), ask, Settled)
	if r := g.request(g.hold(write(), ask)); !r.RanAt.IsZero() {
		t.Fatal(r.RanAt)
	}
}

func TestKeyRunsACallOnce(t *testing.T) {
	for _, d := range []call.Decision{allow, ask} {
		g := start(t, t.TempDir())
		other, first, second := start(t, g.dir), g.keyed(write()), g.keyed(write())
		if d.Verdict == call.Review {
			g.approve(g.hold(first, d))
		}
		g.admit(first, d, Permitted)
		other.hold(second, d)
		check(t, g.Finish(first, call.Executed, done))
		for _, retry := range []*Ticket{second, g.keyed(write())} {
			if a := other.admit(retry, d, Shared); !bytes.Equal(a.Answer.JSON, done.JSON) {
				t.Fatal(a)
			}
		}
		g.admit(g.keyed(write()), call.Decision{Code: call.CodeMissingScope}, Denied)
		if n := g.admit(g.keyed(ticket(writeTool, `{}`)), d, Denied).Notice; n.Code != CodeKeyReused {
			t.Fatal(n)
		}
		g.admit(g.keyed(newTicket(&call.Call{Target: writeTool, Caller: call.NewCaller("ci", nil, nil, "")})), allow, Permitted)
		shiftClock(t, 24*time.Hour)
		g.admit(g.keyed(write()), allow, Permitted)
	}
}

func TestKeyIsFreeOnlyIfTheCallWasNotSent(t *testing.T) {
	g := start(t, t.TempDir())
	for _, key := range []string{"short", "with a space", strings.Repeat("k", 129), "12345678\n"} {
		if g.SetKey(write(), key) == nil {
			t.Errorf("%q is taken", key)
		}
	}
	g.run(g.keyed(write()), allow, call.NotSent)
	first := g.keyed(write())
	g.admit(first, allow, Permitted)
	second, err := g.Ticket(first.call, g.Continue(first, nil))
	check(t, err)
	g.admit(g.keyed(second), allow, Permitted)
	check(t, g.Finish(second, call.Unknown, call.Answer{}))
	g.admit(g.keyed(write()), allow, OutcomeUnknown)
}

func TestOldestAnswersMakeWay(t *testing.T) {
	g := start(t, t.TempDir())
	g.run(g.keyed(write()), allow, call.Executed)
	check(t, g.write(func(x *txn) (err error) {
		for i := 0; i < review.MaxAnswers && err == nil; i++ {
			err = x.PutAnswer(&review.Request{ID: fmt.Sprint(i), Principal: "local", Seq: int64(10 + i)}, done)
		}
		return err
	}))
	g.admit(g.keyed(write()), allow, Settled)
}
