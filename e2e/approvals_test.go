package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const holdAll = `
	review.hold = "10m"
	rules = [{ name = "ask first", decision = "review" }]`

func TestAHeldCallRunsWhenItIsApproved(t *testing.T) {
	g, up := simple(t, holdAll)
	call := g.BeginCall("echo", `{"n":1}`)
	id := g.awaitHeld(1)
	equal(t, "calls before the approval", len(up.Calls()), 0)
	g.run("approve", id)
	ran(t, call.Wait())

	again := g.BeginCall("echo", `{"n":1}`)
	next := g.awaitHeld(2)
	g.run("reject", next, "--reason", "once was enough")
	denied(t, again.Wait(), "rejected")
	equal(t, "calls", len(up.Calls()), 1)
}

func TestALateApprovalWaitsForTheRetry(t *testing.T) {
	g, up := simple(t, strings.Replace(holdAll, "10m", "50ms", 1))
	id := held(t, g.Call("echo", `{"a":1,"b":2}`))
	contains(t, g.run("approve", id), "repeats it within")
	if other := held(t, g.Call("echo", `{"a":1,"b":3}`)); other == id {
		t.Error("other arguments joined the approved request")
	}
	equal(t, "calls with no caller", len(up.Calls()), 0)
	ran(t, g.Call("echo", `{"b":2,"a":1}`))
	if next := held(t, g.Call("echo", `{"a":1,"b":2}`)); next == id {
		t.Error("the spent request is pending again")
	}
	equal(t, "calls", len(up.Calls()), 1)
}

func TestRetriesLearnOfARejectionEvenUnderAnAllow(t *testing.T) {
	g, up := simple(t, reviewAll)
	id := held(t, g.Call("echo", `{"a":1,"b":2}`))
	g.run("reject", id, "--reason", "use the staging account")
	g.stop()
	g = g.configure(allowAll).serve()
	for range 2 {
		answer := g.Call("echo", `{"b":2,"a":1}`)
		denied(t, answer, "rejected")
		contains(t, answer.Text(), "use the staging account", "Do not repeat")
		equal(t, "the request", answer.Decision("id"), id)
	}
	equal(t, "requests and calls", []int{len(g.pending()), len(up.Calls())}, []int{0, 0})
}

func TestTheReviewerSeesAllOfACall(t *testing.T) {
	g, _ := simple(t, reviewAll)
	long := strings.Repeat("0123456789", 20_000)
	held(t, g.Call("echo", "{\"long\":\""+long+"\",\"sly\u200b\":\"\\u001b[2J \u009b \u202etxt.exe \U000e0041\"}"))
	shown := g.run("pending")
	contains(t, shown, long, `sly\u200b`, `\u001b[2J`, `\u009b`, `\u202etxt.exe`)
	lacks(t, shown+g.run("pending", "--json"), "\x1b", "\u009b", "\u200b", "\u202e", "\U000e0041")
}

func TestAnApprovalSurvivesAKilledGateway(t *testing.T) {
	g, up := simple(t, reviewAll)
	before, after := held(t, g.Call("echo", `{"n":1}`)), held(t, g.Call("echo", `{"n":2}`))
	g.run("approve", before)
	check(t, g.cmd.Process.Kill())
	g.wait()
	g.run("approve", after)
	g = g.serve()
	ran(t, g.Call("echo", `{"n":1}`))
	ran(t, g.Call("echo", `{"n":2}`))
	equal(t, "calls", len(up.Calls()), 2)
	g.run("audit", "verify")
}

func TestAnApprovalExpires(t *testing.T) {
	g, up := simple(t, `
		review.hold = "0s"
		rules = [{ decision = "review", review = { ttl = "1s" } }]`)
	id := held(t, g.Call("echo", "{}"))
	expires, err := time.Parse(time.RFC3339Nano, mcptest.Parse(g.run("approve", id, "--json")).Get("/expires"))
	check(t, err)
	mcptest.Eventually(t, "the approval's time to pass", func() bool { return time.Now().After(expires) })
	if held(t, g.Call("echo", "{}")) == id {
		t.Error("the expired request is pending again")
	}
	equal(t, "lapsed requests", pluck(g.events("lapse"), "/request"), []string{id})
	equal(t, "calls", len(up.Calls()), 0)
}

func TestAnApprovedCallIsJudgedAgain(t *testing.T) {
	t.Run("the disk changed while it waited", func(t *testing.T) {
		g, up := simple(t, `review.hold = "10m"
			rules = [{ decision = "review" }, { policy = "std/paths", settings = { arguments = ["/path"], roots = ['$DIR/proj'] } }]`)
		g.write("proj/other", "")
		call := g.BeginCall("echo", pathArgument(g.path("proj/a")))
		id := g.awaitHeld(1)
		g.link("proj/a", g.path("outside"))
		g.run("approve", id)
		denied(t, call.Wait(), "policy")
		equal(t, "calls", len(up.Calls()), 0)
	})
	for name, change := range map[string]func(*site){
		"another rule asks too": func(s *site) { s.configure(strings.Replace(reviewAll, "}]", `}, { decision = "review" }]`, 1)) },
		"the server is another": func(s *site) {
			s.servers += "env = { STAGE = 'production' }\n"
			s.configure(reviewAll)
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, up := simple(t, reviewAll)
			g.run("approve", held(t, g.Call("echo", "{}")))
			g.stop()
			change(g.site)
			held(t, g.serve().Call("echo", "{}"))
			equal(t, "calls", len(up.Calls()), 0)
		})
	}
	t.Run("the tool's definition changed", func(t *testing.T) {
		s := newSite(t)
		s.server("up", script{Tools: tools("pay", "admin")})
		g := s.configure(allowAll + strings.Replace(reviewAll, "decision", `tools = ["pay"], decision`, 1)).serve()
		g.run("approve", held(t, g.Call("pay", "{}")))
		ran(t, g.Call("admin", do(step{SetTools: tools(`{"name":"pay","description":"now in euros"}`)})))
		held(t, g.Call("pay", "{}"))
	})
}

func TestWaitersInTwoProcessesShareOneRun(t *testing.T) {
	first, up := simple(t, holdAll)
	second := first.serve()
	const result = `{"content":[{"type":"text","text":"paid"}],"receipt":9007199254740993}`
	arguments := do(step{Await: "go"}, step{Result: result})
	var calls []mcptest.Pending
	for range 4 {
		calls = append(calls, first.BeginCall("echo", arguments), second.BeginCall("echo", arguments))
	}
	first.awaitHeld(4)
	id := second.awaitHeld(4)
	equal(t, "requests", len(first.pending()), 1)
	first.run("approve", id)
	up.Await("tools/call", 1)

	calls = append(calls, second.BeginCall("echo", arguments)) // one that comes while it runs
	mcptest.Eventually(t, "the latecomer to join", func() bool { return len(where(first.events("decision"), "/verdict", "review")) == len(calls) })
	up.Release("go")
	for _, call := range calls {
		equal(t, "the result", call.Wait().Raw("/result"), result)
	}
	equal(t, "calls", len(up.Calls()), 1)
	equal(t, "shared outcomes in the log", len(first.events("shared")), len(calls)-1)
}

func TestAWaiterThatHasGoneSpendsNothing(t *testing.T) {
	for name, leave := range map[string]func(*gateway, mcptest.Pending){
		"cancelled": func(g *gateway, call mcptest.Pending) {
			call.Cancel()
			g.Request("ping", "{}") // the cancel has been read
		},
		"departed": func(g *gateway, call mcptest.Pending) {
			g.stdin.Close()
			held(g.t, call.Wait())
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, up := simple(t, holdAll)
			call := g.BeginCall("echo", "{}")
			id := g.awaitHeld(1)
			leave(g, call)
			g.run("approve", id)
			g.stop()
			equal(t, "calls with no caller", len(up.Calls()), 0)
			ran(t, g.serve().Call("echo", "{}"))
		})
	}
}

func TestAnApprovedCallThatIsLostIsNotRunAgain(t *testing.T) {
	g, up := simple(t, holdAll)
	calls := []mcptest.Pending{g.BeginCall("echo", do(step{Exit: 1})), g.BeginCall("echo", do(step{Exit: 1}))}
	g.run("approve", g.awaitHeld(2))
	for _, call := range calls {
		noticed(t, call.Wait(), "outcome", "unknown_outcome")
	}
	equal(t, "calls", len(up.Calls()), 1)
}
