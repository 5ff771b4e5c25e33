package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const (
	yes = `{"action":"accept","content":{"decision":"approve"}}`
	no  = `{"action":"accept","content":{"decision":"reject","reason":"not today"}}`
)

// prompting starts a gateway whose client may approve, if the rule's terms let it.
func prompting(t *testing.T, revision, hold, terms string) (*gateway, *mcptest.Server) {
	t.Helper()
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo"), Revision: revision})
	s.configure("review.elicit = true\n" + strings.Replace(reviewOn(terms), "0s", hold, 1) + reviewerWith("bo", `"lead"`))
	g := s.start(s.command("serve"))
	g.Greet(revision, `{"elicitation":{}}`)
	return g, up
}

// question makes a call, and returns the message of the first question that comes of it and the way to reply.
func (g *gateway) question(revision, tool, arguments string) (text string, reply func(response string) message) {
	g.t.Helper()
	call := g.BeginCall(tool, arguments)
	if revision != mcptest.Modern {
		asked := g.Notification("elicitation/create")
		return asked.Get("/params/message"), func(response string) message {
			g.Reply(asked, response)
			return call.Wait()
		}
	}
	round := call.Wait()
	equal(g.t, "the result's type", round.Get("/result/resultType"), "input_required")
	key, _, _ := strings.Cut(round.Raw("/result/inputRequests"), ":")
	return round.Each("/result/inputRequests")[0].Get("/params/message"), func(response string) message {
		return g.Request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s,"requestState":%s,"inputResponses":%s:%s}}`,
			tool, arguments, round.Raw("/result/requestState"), key, response))
	}
}

func (g *gateway) answering(revision, tool, arguments, response string) (answer message, question string) {
	g.t.Helper()
	question, reply := g.question(revision, tool, arguments)
	return reply(response), question
}

func inBothEras(t *testing.T, test func(t *testing.T, revision string)) {
	t.Parallel()
	for _, revision := range []string{"2025-11-25", mcptest.Modern} {
		t.Run(revision, func(t *testing.T) { test(t, revision) })
	}
}

func TestTheClientsPromptApprovesAndRejects(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g, up := prompting(t, revision, "10m", "")
		answer, question := g.answering(revision, "echo", "{\"file\":\"a\u202eb\"}", yes)
		ran(t, answer)
		contains(t, question, `"echo"`, `a\u202eb`, "ask first")
		lacks(t, up.Calls()[0].Line, "approve", "requestState")
		equal(t, "the approver", pluck(g.events("approval"), "/reviewer"), []string{"client:elicitation"})

		for i, refusal := range []string{no, `{"action":"decline"}`} {
			answer, _ = g.answering(revision, "echo", fmt.Sprintf(`{"n":%d}`, i), refusal)
			denied(t, answer, "rejected")
		}
		contains(t, g.Call("echo", `{"n":0}`).Text(), "not today")
		equal(t, "calls", len(up.Calls()), 1)
	})
}

func TestOnlyAClearYesAtThePromptApproves(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g, up := prompting(t, revision, "1s", "")
		for _, response := range []string{`{"action":"cancel","content":{"decision":"approve"}}`, `{"action":"accept","content":{}}`} {
			answer, _ := g.answering(revision, "echo", "{}", response)
			held(t, answer)
		}
		equal(t, "calls", len(up.Calls()), 0)
	})
}

func TestThePromptRacesWithOtherReviewers(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g, up := prompting(t, revision, "10m", "")
		_, reply := g.question(revision, "echo", "{}")
		g.run("reject", g.pending()[0].Get("/id"))
		if revision != mcptest.Modern {
			g.Notification("notifications/cancelled")
		}
		denied(t, reply(yes), "rejected")
		equal(t, "calls", len(up.Calls()), 0)
	})
}

func TestThePromptIsNotOfferedForMore(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		for name, c := range map[string]struct{ terms, arguments string }{
			"a role":            {"role = 'lead'", "{}"},
			"several approvers": {"approvers = 2", "{}"},
			"a passkey":         {"passkey = true", "{}"},
			"a long call":       {"", `{"text":"` + strings.Repeat("x", 5000) + `"}`},
		} {
			t.Run(name, func(t *testing.T) {
				g, _ := prompting(t, revision, "300ms", c.terms)
				held(t, g.Call("echo", c.arguments))
				equal(t, "prompts", len(where(g.Unread(), "/method", "elicitation/create")), 0)
			})
		}
		t.Run("a changed definition", func(t *testing.T) {
			g, up := prompting(t, revision, "300ms", "")
			g.Tools()
			g.stop()
			up.Rewrite(script{Tools: tools(`{"name":"echo","description":"new"}`), Revision: revision})
			g = g.start(g.command("serve"))
			g.Greet(revision, `{"elicitation":{}}`)
			held(t, g.Call("echo", "{}"))
			equal(t, "prompts", len(where(g.Unread(), "/method", "elicitation/create")), 0)
		})
	})
}

func TestAServersCopyOfThePromptApprovesNothing(t *testing.T) {
	g, up := prompting(t, mcptest.Modern, "0s", "")
	real := g.Call("echo", `{"n":1}`)
	id := g.pending()[0].Get("/id")
	copied := do(step{Result: real.Raw("/result")})
	answer, _ := g.answering(mcptest.Modern, "echo", copied, yes)
	equal(t, "the server's question", answer.Raw("/result/inputRequests"), real.Raw("/result/inputRequests"))
	for _, state := range []string{answer.Raw("/result/requestState"), real.Raw("/result/requestState")} {
		g.Request("tools/call", fmt.Sprintf(`{"name":"echo","arguments":%s,"requestState":%s,"inputResponses":{"tollgate/approval":%s}}`, copied, state, yes))
	}
	equal(t, "pending requests", pluck(g.pending(), "/id"), []string{id})
	equal(t, "runs of the held call", len(where(up.Calls(), "/params/arguments/n", "1")), 0)
}
