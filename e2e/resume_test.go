package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestResumeIsListedOnlyWhereACallCouldBeHeld(t *testing.T) {
	for config, listed := range map[string]bool{
		allowAll:             false,
		`default = "review"`: true,
		reviewAll:            true,
		allowAll + "\nrules = [{ decision = 'review', mode = 'monitor' }]":                        false,
		allowAll + "\nprincipals.ci = {}\nrules = [{ decision = 'review', principals = ['ci'] }]": false,
	} {
		t.Run(config, func(t *testing.T) {
			g, _ := simple(t, config)
			equal(t, "listed", len(where(g.Tools(), "/name", "tollgate_resume")) == 1, listed)
		})
	}
}

func TestNoServerTakesTheNameOfResume(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("tollgate_resume")})
	g := s.configure(allowAll).serve()
	denied(t, g.resume("x"), "unknown_request")
	ran(t, g.Call(g.ToolNames()[0], "{}"))
	equal(t, "calls", len(up.Calls()), 1)
}

func TestResumeWaitsRunsOnceAndKeepsTheOutcome(t *testing.T) {
	g, up := simple(t, reviewAll)
	pending := g.Call("echo", do(step{Progress: 1}, step{Result: `{"content":[{"type":"text","text":"` + credential + `"}]}`}))
	id := held(t, pending)
	contains(t, pending.Text(), "tollgate_resume", id, "repeat the call")

	g = g.restart(`"0s"`, `"10m"`)
	call := g.Begin("tools/call", `{"name":"tollgate_resume","arguments":{"id":"`+id+`"},"_meta":{"progressToken":"p"}}`)
	g.run("approve", g.awaitHeld(1), "--reason", "a private remark")
	answer := call.Wait()
	equal(t, "the results", []string{ran(t, answer), ran(t, g.resume(id))}, []string{credential, credential})
	equal(t, "progress", g.Notification("notifications/progress").Get("/params/progressToken"), "p")
	lacks(t, answer.Line, "private remark")

	g = g.restart("}]", `}, { policy = "std/secrets", on = ["result"] }]`)
	lacks(t, ran(t, g.resume(id)), credential)
	g = g.restart(`decision = "review"`, `decision = "deny"`)
	withheld := g.resume(id)
	lacks(t, withheld.Line, credential, "did not run")
	noticed(t, withheld, "outcome", "executed")
	equal(t, "calls", len(up.Calls()), 1)
}

func TestResumeTellsARejectionsReasonButNotItsAuthor(t *testing.T) {
	g, _ := simple(t, reviewOn("")+reviewerWith("zelda", ""))
	id := held(t, g.Call("echo", "{}"))
	g.attempt("zelda", 0, "reject", id, "--reason", "use staging")
	answer := g.resume(id)
	denied(t, answer, "rejected")
	contains(t, answer.Text(), "use staging")
	lacks(t, answer.Line, "zelda")
}

func TestACancelledResumeCancelsItsCall(t *testing.T) {
	g, up := simple(t, reviewAll)
	id := held(t, g.Call("echo", do(step{Ignore: true})))
	g.run("approve", id)
	call := g.beginResume(id)
	up.Await("tools/call", 1)
	call.Cancel()
	up.Await("notifications/cancelled", 1)
}

func TestResumeReadsResourcesAndGetsPrompts(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Resources: []string{"notes://a"}, Prompts: []string{"greet"}})
	g := s.configure(reviewAll).serve()
	for method, params := range map[string]string{"resources/read": `{"uri":"notes://a"}`, "prompts/get": `{"name":"greet","arguments":{"who":"bo"}}`} {
		id := g.Request(method, params).Get("/error/data/tollgate~1decision/id")
		equal(t, "the request", held(t, g.resume(id)), id)
		g.run("approve", id)
		first := g.resume(id)
		ran(t, first)
		equal(t, "the stored outcome", g.resume(id).Raw("/result"), first.Raw("/result"))
		equal(t, method, pluck(up.Received(method), "/params"), []string{params})
	}
}

func TestResumeGoesThroughRounds(t *testing.T) {
	for _, revision := range []string{"2025-11-25", mcptest.Modern} {
		t.Run(revision, func(t *testing.T) {
			s := newSite(t)
			s.server("up", script{Tools: tools("echo"), Revision: mcptest.Modern})
			g := s.start(s.configure(reviewAll).command("serve"))
			g.Greet(revision, `{"elicitation":{}}`)
			id := held(t, g.Call("echo", do(step{Ask: "elicitation/create"})))
			g.run("approve", id)
			answer, _ := g.answering(revision, "tollgate_resume", `{"id":"`+id+`"}`, `{"action":"accept","content":{"colour":"teal"}}`)
			contains(t, ran(t, answer), "teal")
		})
	}
}

func TestResumeSaysWhereAnotherServersRequestBelongs(t *testing.T) {
	s := newSite(t)
	s.server("one", script{Tools: tools("echo")})
	two := s.server("two", script{Tools: tools("echo")})
	id := held(t, s.configure(reviewAll).serve().Call("two_echo", "{}"))
	s.run("approve", id)
	only := func(server string) message {
		g := s.start(s.command("serve", "--only", server))
		g.Initialize()
		return g.resume(id)
	}
	contains(t, only("one").Text(), `serves "two"`)
	ran(t, only("two"))
	equal(t, "calls", len(two.Calls()), 1)
}

func TestAnIdempotencyKeyRunsACallOnce(t *testing.T) {
	g, up := simple(t, allowAll)
	keyed := func(key, arguments string) message {
		return g.Request("tools/call", fmt.Sprintf(`{"name":"echo","arguments":%s,"_meta":{"tollgate/idempotency-key":%s}}`, arguments, key))
	}
	equal(t, "the replay", ran(t, keyed(`"order-0001"`, `{"n":1}`)), ran(t, keyed(`"order-0001"`, `{"n":1}`)))
	noticed(t, keyed(`"order-0001"`, `{"n":2}`), "verdict", "deny")
	for _, key := range []string{`"short"`, `""`, `12345678`, `"has a space"`, `"` + strings.Repeat("k", 129) + `"`} {
		refused(t, keyed(key, "{}"), -32602, "8 to 128")
	}
	equal(t, "calls", len(up.Calls()), 1)
	ran(t, keyed(`"order-0002"`, `{"n":1}`))
	equal(t, "calls", len(up.Calls()), 2)
}
