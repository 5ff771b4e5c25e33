package ledger

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestOnePersonCountsOnce(t *testing.T) {
	g, ctx := start(t, t.TempDir()), t.Context()
	id := g.hold(newTicket(&call.Call{Target: writeTool, Caller: call.NewCaller("oidc:s1", nil, nil, "")}), asking(demand("two", 2, "lead")))
	lead := func(name, subject, role string) error {
		return errOf(g.Approve(ctx, id, review.Reviewer{Name: name, Subject: subject, Roles: []string{role}}, ""))
	}
	wantErr(t, lead("ana", "s1", "lead"), review.ErrSelfApproval)
	wantErr(t, lead("bo", "s2", "LEAD"), review.ErrRole) // G3
	wantErr(t, lead("bo", "s2", " lead "), nil)
	wantErr(t, lead("robert", "s2", "lead"), review.ErrRepeated)
	wantErr(t, lead("oidc:s2", "", "lead"), review.ErrRepeated)
	wantErr(t, lead("cy", "S1", "lead"), nil)
	wantErr(t, errOf(g.Reject(ctx, id, owner, "")), review.ErrNotPending) // G2
	if r := g.request(id); r.State != review.Approved {
		t.Fatal(r.State)
	}
}

func TestSelfReasonAndPasskey(t *testing.T) {
	g, ctx := start(t, t.TempDir()), t.Context()
	own, strict := demand("own", 1), demand("strict", 1)
	own.Self, strict.NeedsReason, strict.Passkey = true, true, true
	me := review.Reviewer{Name: "LOCAL"}
	wantErr(t, errOf(g.Approve(ctx, g.hold(ticket(writeTool, `{}`), asking(own)), me, "")), nil)
	g.hold(ticket(writeTool, `{}`), asking(demand("own", 1))) // which no longer lets the requester approve

	id := g.hold(write(), asking(own, strict))
	challenge := g.request(id)
	wantErr(t, errOf(g.Reject(ctx, id, owner, " ")), review.ErrReason)
	if r, err := g.Approve(ctx, id, me, "mine"); err != nil || r.State != review.Pending {
		t.Fatal(r.State, err)
	}
	wantErr(t, errOf(g.Approve(ctx, id, owner, "fine")), review.ErrPasskey)
	signer := review.Reviewer{Name: "ana", Passkey: "credential"}
	wantErr(t, errOf(g.Approve(ctx, id, signer, "")), review.ErrReason)
	r, err := g.Approve(ctx, id, signer, "fine")
	if events := g.events(); err != nil || r.State != review.Approved || events[len(events)-1].Passkey != "credential" {
		t.Fatal(r.State, err, events)
	}
	other := g.request(g.hold(ticket(writeTool, `{"n":1}`), asking(own, strict)))
	if !bytes.Equal(r.Challenge(), challenge.Challenge()) || bytes.Equal(r.Challenge(), other.Challenge()) {
		t.Fatal("the challenge is not that of one request")
	}
}

func TestFreeArgumentsMayDiffer(t *testing.T) {
	varied := func(profile, arguments string) *Ticket {
		return newTicket(&call.Call{Target: writeTool, Caller: agent, Arguments: jsontree.MustParse(arguments),
			Free: []string{"/trace", "/at/time"}, Profile: call.DigestOf([]byte(profile))})
	}
	g, first := start(t, t.TempDir()), `{"path":"a","trace":"1","at":{"time":"x"}}`
	id := g.hold(varied("v1", first), ask)
	g.approve(id)
	g.hold(varied("v2", first), ask)
	g.hold(varied("v1", `{"path":"b","trace":"1","at":{"time":"x"}}`), ask)
	g.hold(varied("v1", `{"path":"a","at":{"time":"x"}}`), ask)
	g.hold(varied("v1", `{"path":"a","trace":"1","Trace":"1","at":{"time":"x"}}`), ask)
	second := ` {"at":{"time":"y"},"trace":"22","path":"a"}`
	c, err := g.redeemer.Redeem(g.admit(varied("v1", second), ask, Permitted).Permit)
	if err != nil || c.Arguments.Get("trace").AsString() != "22" || string(g.request(id).Arguments) != first {
		t.Fatal(c, err)
	}
}

func TestChangedPreviewVoidsTheApproval(t *testing.T) {
	previewed := func(result string) call.Decision {
		d := ask
		d.Preview = jsontree.MustParse(result)
		return d
	}
	g, caller := start(t, t.TempDir()), write()
	id := g.hold(caller, previewed(`{"diff":1}`))
	g.approve(id)
	next := g.hold(caller, previewed(`{"diff":2}`))
	if r := g.request(next); next == id || string(r.Preview) != `{"diff":2}` || g.request(id).State != review.Void {
		t.Fatalf("%+v", r)
	}
	g.approve(next)
	g.admit(caller, previewed(`{ "diff": 2 }`), Permitted)
	g.wantLog("decision review rule", "approval approved", "lapse preview_changed", "decision review rule", "approval approved", "decision allow approved")
}

// U15a to U15c.
func TestOnlyAnApprovalUnderTheNewRuleRuns(t *testing.T) {
	raised := demand("writes", 1)
	raised.Digest[0]++
	for _, raisedWhilePending := range []bool{false, true} {
		g := start(t, t.TempDir())
		old := g.hold(write(), ask)
		if !raisedWhilePending {
			g.approve(old)
		}
		id := g.hold(write(), asking(raised))
		wantErr(t, errOf(g.Approve(t.Context(), old, owner, "")), review.ErrNotPending)
		g.approve(id)
		g.run(write(), asking(raised), call.Executed)
		g.events()
	}
}

func TestRevoke(t *testing.T) {
	g, caller := start(t, t.TempDir()), write()
	id := g.hold(caller, ask)
	wantErr(t, errOf(g.Revoke(t.Context(), id, owner, "")), review.ErrNotApproved)
	g.approve(id)
	wantErr(t, errOf(g.Revoke(t.Context(), id[:8], owner, "a mistake")), nil)
	for _, c := range []*Ticket{caller, write()} {
		if n := g.admit(c, allow, Rejected).Notice; n.Code != CodeRevoked || !strings.HasSuffix(n.Reason, "a mistake") {
			t.Fatal(n)
		}
	}
	id = g.hold(ticket(writeTool, `{}`), ask)
	g.approve(id)
	g.admit(ticket(writeTool, `{}`), ask, Permitted)
	wantErr(t, errOf(g.Revoke(t.Context(), id, owner, "")), review.ErrNotApproved)
}

func TestReconcile(t *testing.T) {
	g, ctx, d, joiner := start(t, t.TempDir()), t.Context(), asking(demand("r", 1, "lead")), write()
	id := g.hold(joiner, d)
	g.approve(id)
	wantErr(t, errOf(g.Reconcile(ctx, id, owner, true, "seen")), review.ErrNotUnknown)
	g.run(write(), d, call.Unknown)
	wantErr(t, errOf(g.Reconcile(ctx, id, review.Reviewer{Name: "local", Owner: true}, true, "seen")), review.ErrSelfApproval)
	wantErr(t, errOf(g.Reconcile(ctx, id, review.Reviewer{Name: "ana"}, true, "seen")), review.ErrRole)
	wantErr(t, errOf(g.Reconcile(ctx, id, owner, true, "")), review.ErrReason)
	wantErr(t, errOf(g.Reconcile(ctx, id, owner, true, "seen")), nil)
	wantErr(t, errOf(g.Reconcile(ctx, id, owner, false, "not seen")), review.ErrNotUnknown)
	if n := g.admit(joiner, d, Settled).Notice; n.Outcome != call.Executed || g.count(audit.Reconciliation) != 1 {
		t.Fatal(n)
	}
}
