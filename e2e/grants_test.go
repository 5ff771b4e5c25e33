package e2e

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestAGrantStopsThePromptsUntilItIsWithdrawn(t *testing.T) {
	g, up := simple(t, `review.hold = "0s"
		[[rules]]
		decision = "review"
		review = { grant = { for = "15m", same = ["/path"] } }
		[[rules]]
		policy = "std/match"
		settings = { otherwise = "pass", cases = [{ when = { argument = "/force", exists = true }, verdict = "deny" }] }`)
	id := held(t, g.Call("echo", `{"path":"a","n":1}`))
	g.run("approve", id, "--grant")
	ran(t, g.resume(id))
	ran(t, g.Call("echo", `{"path":"a","n":2}`))
	held(t, g.Call("echo", `{"path":"b","n":2}`))
	denied(t, g.Call("echo", `{"path":"a","force":true}`), "policy")

	grant := mcptest.Parse(g.run("grants", "--json")).Get("/0/id")
	g.run("revoke", grant)
	held(t, g.Call("echo", `{"path":"a","n":3}`))
	equal(t, "calls", len(up.Calls()), 2)
	equal(t, "calls that the log puts down to the grant", len(where(g.events("decision"), "/code", "granted")), 1)
}

func TestAnApprovalCanBeRevokedUntilItIsUsed(t *testing.T) {
	g, up := simple(t, reviewAll)
	unused, used := held(t, g.Call("echo", `{"n":1}`)), held(t, g.Call("echo", `{"n":2}`))
	g.run("approve", unused)
	g.run("approve", used)
	g.run("revoke", unused)
	denied(t, g.resume(unused), "revoked")
	denied(t, g.Call("echo", `{"n":1}`), "revoked")
	ran(t, g.resume(used))
	g.attempt(reviewerToken, 1, "revoke", used)
	equal(t, "calls", len(up.Calls()), 1)
}

func TestAnUnknownOutcomeIsReconciledAndNeverRunAgain(t *testing.T) {
	for _, outcome := range []string{"executed", "failed"} {
		t.Run(outcome, func(t *testing.T) {
			g, up := simple(t, reviewAll)
			id := held(t, g.Call("echo", do(step{Exit: 1})))
			g.run("approve", id)
			g.attempt(reviewerToken, 1, "reconcile", id, outcome, "--reason", "too early")
			for range 2 {
				noticed(t, g.resume(id), "outcome", "unknown_outcome")
			}
			g.run("reconcile", id, outcome, "--reason", "the bank statement shows it")
			answer := g.resume(id)
			noticed(t, answer, "outcome", outcome)
			lacks(t, answer.Line, " ana", `"ana`, "unknown")
			equal(t, "calls", len(up.Calls()), 1)
		})
	}
}
