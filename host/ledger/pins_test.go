package ledger

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/pin"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func version(n int) *call.Target {
	return call.NewTool("bank", call.Digest{byte(n)}, "pay", jsontree.MustParse(fmt.Sprintf(`{"name":"pay","v":%d}`, n)))
}

func (g *gateway) see(target *call.Target) *pin.Change {
	g.t.Helper()
	changes, err := g.Pin(g.t.Context(), []*call.Target{target})
	check(g.t, err)
	return changes[target.Digest]
}

func (g *gateway) changes() []*pin.Change {
	g.t.Helper()
	changes, err := g.Changes(g.t.Context())
	check(g.t, err)
	return changes
}

func TestPins(t *testing.T) {
	g := start(t, t.TempDir())
	respelled := call.NewTool("bank", call.Digest{9}, "pay", jsontree.MustParse(`{ "v": 1, "name": "p\u0061y" }`))
	if changes, err := g.Pin(t.Context(), []*call.Target{version(1), readTool, respelled}); err != nil || len(changes) > 0 {
		t.Fatal(changes, err)
	}
	for _, g := range []*gateway{g, start(t, g.dir)} {
		if c := g.see(version(2)); c == nil || c.Difference != "- /v: 1\n+ /v: 2" || c.Pinned.Digest() != respelled.Definition.Digest() {
			t.Fatalf("got %+v", c)
		}
	}
	shown := g.changes()
	g.see(version(3))
	_, err := g.Accept(t.Context(), shown, owner, "")
	check(t, err)
	if g.see(version(1)) != nil || g.see(version(2)) != nil {
		t.Error("an accepted definition is held")
	}
	if c := g.see(version(3)); c == nil || c.Difference != "- /v: 2\n+ /v: 3" {
		t.Errorf("the change that was not shown is %+v", c)
	}
	g.wantLog("pinned", "changed", "changed", "accepted")
}

func TestRestlessServerIsBounded(t *testing.T) {
	g := start(t, t.TempDir())
	g.see(version(0))
	forgotten := g.see(version(1))
	for n := range 30 {
		g.see(version(2 + n))
	}
	if _, err := g.Accept(t.Context(), append(g.changes(), forgotten), owner, ""); err == nil || len(g.changes()) != 8 || g.see(version(0)) != nil {
		t.Errorf("%d changes are kept (%v)", len(g.changes()), err)
	}
	g.exec("UPDATE pins SET size = 64 << 20 WHERE state = 'changed'")
	extra := call.NewTool("bank", call.Digest{}, "extra", jsontree.MustParse(`{}`))
	if c := g.see(extra); c == nil || !strings.Contains(c.Difference, "reached its limit") || g.rows("pins") != 9 || g.see(readTool) != nil {
		t.Errorf("past the limit: %+v", c)
	}
}

func TestEditedPinAcceptsNothing(t *testing.T) {
	for _, edit := range []string{"state = 'accepted'", "sealed = ''"} {
		g := start(t, t.TempDir())
		g.see(version(1))
		g.see(version(2))
		g.exec("UPDATE pins SET " + edit)
		if c := g.see(version(2)); c == nil || !c.Pinned.Exists() {
			t.Errorf("after %s: %+v", edit, c)
		}
	}
}

func TestAcceptingRunsWhatWaitedOnce(t *testing.T) {
	g, changed := start(t, t.TempDir()), version(2)
	g.see(version(1))
	held := call.Demand{Rule: "tollgate", Digest: changed.Digest, Detail: g.see(changed).Difference, Approvers: 1, TTL: ttl}
	first, twin := ticket(changed, `{}`), ticket(changed, `{}`)
	only, also := g.hold(first, asking(held)), g.hold(ticket(changed, `{"a":1}`), asking(demand("writes", 1), held))
	if notice := g.admit(twin, asking(held), Waiting).Notice; strings.Contains(string(call.Marshal(notice)), "/v") {
		t.Errorf("the agent is told %+v", notice)
	}
	if r, err := g.Request(t.Context(), only); err != nil || r.Demands[0].Detail != held.Detail {
		t.Fatal(r, err)
	}
	if approved, err := g.Accept(t.Context(), g.changes(), owner, ""); err != nil || !slices.Equal(approved, []string{only}) {
		t.Fatal(approved, err)
	}
	g.wantState(also, review.Pending)
	g.admit(first, allow, Permitted)
	check(t, g.Finish(first, call.Executed, done))
	g.admit(twin, allow, Shared)
}

func BenchmarkPin(b *testing.B) {
	var tools []*call.Target
	for i := range 1000 {
		tools = append(tools, call.NewTool(fmt.Sprint("s", i%20), call.Digest{}, fmt.Sprint("t", i), jsontree.MustParse(`{"description":"`+strings.Repeat("x", 500)+`"}`)))
	}
	for _, sight := range []string{"first", "later"} {
		b.Run(sight, func(b *testing.B) {
			g := start(b, b.TempDir())
			for b.Loop() {
				_, err := g.Pin(b.Context(), tools)
				if check(b, err); sight == "first" {
					b.StopTimer()
					check(b, g.write(func(x *txn) error { return x.Tx.Exec("DELETE FROM pins") }))
					b.StartTimer()
				}
			}
		})
	}
}
