package ledger

import (
	"errors"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func TestEveryDemandMustBeMet(t *testing.T) {
	g := start(t, t.TempDir())
	d := asking(demand("two leads", 2, "lead"), demand("money", 1, "finance", "staff"))
	id := g.hold(write(), d)
	for _, step := range []struct {
		name, roles string
		err         error
		state       review.State
	}{
		{" Local", "lead", review.ErrSelfApproval, ""},
		{"ana", "Lead finance", review.ErrRole, ""},
		{"ana", "lead", nil, review.Pending},
		{"ANA", "lead", review.ErrRepeated, ""},
		{"bo", "lead", nil, review.Pending},
		{"cy", "lead", review.ErrRole, ""},
		{"cy", "staff finance", nil, review.Approved},
		{"di", "lead", review.ErrNotPending, ""},
	} {
		r, err := g.Approve(t.Context(), id, review.Reviewer{Name: step.name, Roles: strings.Fields(step.roles)}, "fine")
		if !errors.Is(err, step.err) || r.State != step.state {
			t.Fatalf("%+v: got %q, %v", step, r.State, err)
		}
		if r.State == review.Pending {
			g.hold(write(), d)
		}
	}
	if _, err := g.Reject(t.Context(), id, owner, ""); !errors.Is(err, review.ErrNotPending) {
		t.Fatal(err)
	}
	g.admit(write(), d, Permitted)
	if e := g.events()[1]; e.Type != "refusal" || e.Code != "self_approval" || e.Reason != "fine" {
		t.Fatalf("logged %+v", e)
	}
}

func TestRequestsAreFoundByPrefix(t *testing.T) {
	g := start(t, t.TempDir())
	var id, shared string
	for n, initials := "1", map[byte]bool{}; shared == ""; n += "0" {
		if id = g.hold(ticket(writeTool, `{"n":`+n+`}`), ask); initials[id[0]] {
			shared = id[:1]
		}
		initials[id[0]] = true
	}
	for prefix, want := range map[string]error{id: nil, id[:8]: nil, shared: review.ErrAmbiguous, "": review.ErrNotFound, "%": review.ErrNotFound} {
		if r, err := g.Request(t.Context(), prefix); !errors.Is(err, want) || (r.ID == id) != (want == nil) {
			t.Errorf("%q: got %q, %v", prefix, r.ID, err)
		}
	}
	r, _ := g.Request(t.Context(), id)
	if text := string(call.Marshal(r)); !strings.Contains(text, `"arguments":{"n":10`) || !strings.Contains(text, `"reason":"because","roles":[],"approvers":1,"ttl":"15m0s"`) {
		t.Errorf("as JSON: %s", text)
	}
}
