package ledger

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func granting(rule string, approvers int) call.Demand {
	d := demand(rule, approvers)
	d.Grant = &call.Grant{For: 10 * time.Minute, Same: []string{"/path", "/mode"}}
	return d
}

var grantable = asking(granting("writes", 1))

// like returns a call that a grant made of write answers.
func like(n int) *Ticket { return ticket(writeTool, fmt.Sprintf(`{"n":%d,"path":"a"}`, n)) }

func (g *gateway) grants() []review.Grant {
	grants, err := g.Grants(g.t.Context())
	check(g.t, err)
	return grants
}

func (g *gateway) grant() review.Grant {
	check(g.t, errOf(g.ApproveWithGrant(g.t.Context(), g.hold(write(), grantable), owner, "")))
	return g.grants()[0]
}

func TestGrantReachesNoFurtherThanItsTerms(t *testing.T) {
	g := start(t, t.TempDir())
	g.hold(like(1), grantable)
	check(t, errOf(g.Reject(t.Context(), g.hold(like(2), grantable), owner, "")))
	grant := g.grant()
	if len(grant.Values) != 1 || string(grant.Values["/path"]) != `"a"` {
		t.Fatal(grant.Values)
	}
	g.hold(like(1), grantable)
	g.admit(like(2), grantable, Rejected)
	g.admit(like(3), deny, Denied)
	g.hold(like(4), asking(granting("writes", 1), granting("other", 1)))
	g.hold(like(5), asking(granting("writes", 2)))
	for _, arguments := range []string{`{"path":"b"}`, `{}`, `{"path":"a","mode":null}`, `{"path":"a","Mode":"x"}`} {
		g.hold(ticket(writeTool, arguments), grantable)
	}
	g.hold(ticket(readTool, `{"path":"a"}`), grantable)
	g.hold(newTicket(&call.Call{Target: writeTool, Caller: call.NewCaller("ci", nil, nil, ""), Arguments: write().call.Arguments}), grantable)

	for range 2 {
		g.run(like(6), grantable, call.Executed)
		events := g.events()
		if e := events[len(events)-2]; e.Verdict != "allow" || e.Code != CodeGranted || !slices.Equal(e.Grants, []string{grant.ID}) {
			t.Fatalf("%+v", e)
		}
	}
	first := like(7)
	g.admit(first, grantable, Permitted)
	second, err := g.Ticket(first.call, g.Continue(first, nil))
	check(t, err)
	g.run(second, grantable, call.Executed)

	shiftClock(t, 10*time.Minute)
	if r := g.request(g.hold(like(6), grantable)); r.RanAt.IsZero() || len(g.grants()) != 0 {
		t.Fatal(r.RanAt, g.grants())
	}
}

func TestGrantNeedsEveryRuleAndApprover(t *testing.T) {
	g, ctx := start(t, t.TempDir()), t.Context()
	wantErr(t, errOf(g.ApproveWithGrant(ctx, g.hold(like(1), asking(granting("a", 1), demand("b", 1))), owner, "")), review.ErrNoGrant)
	for n, decide := range []func(context.Context, string, review.Reviewer, string) (review.Request, error){g.Approve, g.ApproveWithGrant} {
		id := g.hold(like(2+n), asking(granting("a", 2)))
		check(t, errOf(decide(ctx, id, review.Reviewer{Name: "ana"}, "")))
		check(t, errOf(g.ApproveWithGrant(ctx, id, owner, "")))
		if len(g.grants()) != n {
			t.Fatal(g.grants())
		}
	}
}

func TestGrantEndsWhenRevokedOrEdited(t *testing.T) {
	for name, end := range map[string]func(*gateway, review.Grant){
		"grant":    func(g *gateway, grant review.Grant) { check(t, errOf(g.RevokeGrant(t.Context(), grant.ID, owner, ""))) },
		"approval": func(g *gateway, grant review.Grant) { check(t, errOf(g.Revoke(t.Context(), grant.Request, owner, ""))) },
		"edited":   func(g *gateway, _ review.Grant) { g.exec("UPDATE grants SET expires = expires + 1") },
	} {
		g := start(t, t.TempDir())
		end(g, g.grant())
		if g.hold(like(1), grantable); len(g.grants()) != 0 {
			t.Error(name)
		}
	}
}
