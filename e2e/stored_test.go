package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testpasskey"
)

const (
	storedOpen   = "review.hold = '0s'\nstored.open = [{ tools = ['echo'] }]\n"
	storedScopes = "[principals.local]\nscopes = ['policy:read', 'policy:propose']\n"
	allowEcho    = "[[rules]]\ntools = ['echo']\ndecision = 'allow'\n"
	denyEcho     = "[[rules]]\ntools = ['echo']\ndecision = 'deny'\n"
)

func draftOf(path, text string) string { return fmt.Sprintf(`{"path":%q,"text":%q}`, path, text) }

// policyTool calls one of the tools policy_*, and returns its structured result.
func (g *gateway) policyTool(name, arguments string) message {
	g.t.Helper()
	answer := g.Call("policy_"+name, arguments)
	if ran(g.t, answer); answer.Raw("/result/structuredContent") == "" {
		g.t.Fatalf("no structured result: %v", answer)
	}
	return mcptest.Parse(answer.Raw("/result/structuredContent"))
}

func (s *site) ratify(proposal message) {
	s.t.Helper()
	s.run("policy", "ratify", proposal.Get("/policy"), "--digest", proposal.Get("/digest"))
}

func TestAnAgentProposesAndOnlyAReviewerRatifies(t *testing.T) {
	g, up := simple(t, storedOpen+"review.elicit = true\n"+storedScopes)
	other := g.serve()
	lacks(t, fmt.Sprint(other.ToolNames()), "echo")
	refused(t, g.Call("echo", "{}"), -32602)
	first := g.policyTool("propose", draftOf("/team/echo", allowEcho+"[[rules]]\ntriggers = ['large']\ndecision = 'review'\nfallback = 'keep_current_state'"))
	asked := g.policyTool("ratify", `{"policy":"team/echo"}`)
	contains(t, asked.Get("/state")+" "+asked.Get("/message"), "proposed ", "tollgate policy ratify team/echo@1")
	denied(t, g.Call("policy_ratify", `{"policy":"team/echo","ratifier":"ana"}`), "invalid_arguments")
	equal(t, "requests that an approval could answer", len(g.pending()), 0)
	refused(t, g.Call("echo", "{}"), -32602)
	equal(t, "under the proposal", g.policyTool("evaluate", `{"tool":"echo","proposal":"team/echo"}`).Get("/verdict"), "allow")

	g.ratify(first)
	ran(t, g.Call("echo", "{}"))
	other.Notification("notifications/tools/list_changed")
	contains(t, fmt.Sprint(other.ToolNames()), "echo")
	equal(t, "the active ones", pluck(g.policyTool("list", "{}").Each("/policies"), "/policy"), []string{"team/echo@1"})
	equal(t, "the ratifier", g.policyTool("show", `{"policy":"team/echo"}`).Get("/ratifications/0/name"), "ana")
	equal(t, "a call", g.policyTool("evaluate", `{"tool":"echo","arguments":{"a":1}}`).Get("/matched_policy"), "team/echo@1")
	equal(t, "a change", g.policyTool("evaluate_change", `{"tool":"echo","tokens":["large"]}`).Get("/fallback/kind"), "keep_current_state")
	equal(t, "its tokens", g.policyTool("check_tokens", `{"tokens":["large"]}`).Raw("/matches/0/matched_triggers"), `["large"]`)

	g.policyTool("retire", `{"path":"team/echo"}`)
	g.policyTool("withdraw", `{"policy":"team/echo"}`)
	contains(t, g.Call("policy_supersede", draftOf("team/echo", "[[rules]]\ndecisio = 'deny'")).Text(), `did you mean "decision"`)
	next := g.policyTool("supersede", draftOf("team/echo", "[[rules]]\ntools = ['echo']\ndecision = 'review'"))
	ran(t, other.Call("echo", "{}"))
	g.ratify(next)
	id := held(t, other.Call("echo", "{}"))
	g.run("approve", id)
	ran(t, g.Call("echo", "{}"))
	equal(t, "the history", pluck(g.policyTool("history", `{"path":"team/echo"}`).Each("/versions"), "/state"), []string{"superseded", "withdrawn", "active"})
	equal(t, "calls", len(up.Calls()), 3)
}

func TestAskingForARatificationSendsOneNoticeWithoutTheText(t *testing.T) {
	s := newSite(t)
	slack := newInbox(s, "SLACK", http.StatusOK)
	g := s.configure("notify = [{ to = 'slack', url = '${SLACK}' }]\n" + storedScopes).serve()
	g.policyTool("propose", draftOf("p", "description = 'MARKER'\n"+denyEcho))
	for range 3 {
		g.policyTool("ratify", `{"policy":"p"}`)
	}
	g.stop() // which sends what is queued
	sent := strings.Join(slack.all(), "")
	equal(t, "notices", strings.Count(sent, "tollgate policy show p@1"), 1)
	lacks(t, sent, "MARKER")
}

func TestPolicyToolsAreListedByScope(t *testing.T) {
	for scopes, want := range map[string]string{
		"":                 "",
		"'policy:read'":    "list show history evaluate evaluate_change check_tokens",
		"'policy:propose'": "propose supersede retire withdraw ratify",
	} {
		t.Run(scopes, func(t *testing.T) {
			g, _ := simple(t, "default = 'allow'\n[principals.local]\nscopes = ["+scopes+"]\n")
			var listed []string
			for _, name := range g.ToolNames() {
				if rest, ok := strings.CutPrefix(name, "policy_"); ok {
					listed = append(listed, rest)
				}
			}
			if equal(t, "the tools", strings.Join(listed, " "), want); !strings.Contains(want, "propose") {
				refused(t, g.Call("policy_propose", draftOf("p", denyEcho)), -32602)
			}
		})
	}
}

func TestARatificationReachesEveryProcessBeforeItsNextCall(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo")})
	s.configure("default = 'allow'\n" + storedScopes + botTable)
	gateways := []*gateway{s.serve(), s.serve(), s.serve()}
	_, origin := s.serveREST()
	reviewer := s.api(origin).as(reviewerToken)
	for round := range 6 {
		for _, g := range gateways {
			g.Call("echo", `{"warm":true}`)
		}
		verb, before := map[bool]string{true: "propose", false: "supersede"}[round == 0], len(up.Calls())
		v := gateways[round%3].policyTool(verb, draftOf("p", []string{denyEcho, allowEcho}[round%2]))
		reviewer.post(200, "/policies/ratify", fmt.Sprintf(`{"policy":"p","digest":%q}`, v.Get("/digest")))
		for _, g := range gateways {
			g.Call("echo", "{}")
		}
		equal(t, fmt.Sprint("calls in round ", round), len(up.Calls())-before, 3*(round%2))
	}
}

func TestARunningGatewayBeginsAndEndsAPolicyOnTime(t *testing.T) {
	g, _ := simple(t, "default = 'allow'\n"+storedScopes+botTable)
	_, origin := g.serveREST()
	ran(t, g.Call("echo", "{}"))
	start := time.Now().Add(time.Second)
	end := start.Add(4 * time.Second)
	v := g.policyTool("propose", draftOf("p", fmt.Sprintf("active_from = %s\nexpires_at = %s\n%s", start.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano), denyEcho)))
	g.api(origin).as(reviewerToken).post(200, "/policies/ratify", fmt.Sprintf(`{"policy":"p","digest":%q}`, v.Get("/digest")))
	for _, at := range []time.Time{{}, start, end} {
		time.Sleep(time.Until(at))
		sent, answer := time.Now(), g.Call("echo", "{}")
		stopped := answer.Raw("/error") != "" || answer.Decision("verdict") == "deny"
		if inside, outside := !sent.Before(start) && time.Now().Before(end), time.Now().Before(start) || !sent.Before(end); stopped && outside || !stopped && inside {
			t.Errorf("%v after the start: %v", sent.Sub(start), answer)
		}
	}
}

func (s *site) editDatabase(statement string) {
	s.t.Helper()
	db, err := sqlite3.Open(s.path("state/tollgate.db"))
	check(s.t, err)
	check(s.t, errors.Join(db.BusyTimeout(mcptest.Patience), db.Exec(statement), db.Close()))
}

func TestDamagedStoredPoliciesDenyEveryCall(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo", "free")})
	g := s.configure(storedOpen + "[[rules]]\ntools = ['free']\ndecision = 'allow'\n" + storedScopes).serve()
	s.ratify(g.policyTool("propose", draftOf("p", allowEcho)))
	ran(t, g.Call("echo", "{}"))
	allDenied := func(g *gateway, cause string) {
		t.Helper()
		for _, tool := range []string{"echo", "free", "policy_list"} {
			answer := g.Call(tool, "{}")
			denied(t, answer, "stored_policies")
			contains(t, answer.Text(), cause, "tollgate policy recover")
		}
	}
	s.editDatabase("DELETE FROM policy_versions")
	allDenied(s.serve(), "p@1 was deleted")
	g.awaitLog("EVERY CALL IS DENIED", 1)
	allDenied(g, "p@1 was deleted")
	contains(t, s.attempt(reviewerToken, 1, "check"), "p@1 was deleted")
	contains(t, s.attempt(reviewerToken, 1, "policy", "recover"), "known to be lost: p@1", "--reason")
	s.run("policy", "recover", "--reason", "it is gone")
	ran(t, g.Call("free", "{}"))
	equal(t, "calls", len(up.Calls()), 2)
}

func TestAnOlderDatabaseDoesNotUndoARatification(t *testing.T) {
	g, up := simple(t, "default = 'allow'\n"+storedScopes)
	proposal := g.policyTool("propose", draftOf("p", denyEcho))
	g.stop()
	g.editDatabase("PRAGMA wal_checkpoint(TRUNCATE)")
	older := g.read("state/tollgate.db")
	g.ratify(proposal)
	g.editDatabase("PRAGMA wal_checkpoint(TRUNCATE)")
	g.write("state/tollgate.db", older)
	answer := g.serve().Call("echo", "{}")
	denied(t, answer, "stored_policies")
	contains(t, answer.Text(), "older copy")
	equal(t, "calls", len(up.Calls()), 0)
}

func TestAConfigUnderWhichAStoredPolicyDoesNotLoadDeniesUntilItIsRetired(t *testing.T) {
	g, _ := simple(t, "default = 'allow'\n"+storedScopes)
	module, err := os.ReadFile("../host/wasm/testdata/guests.wasm")
	check(t, err)
	g.ratify(g.policyTool("propose", fmt.Sprintf(`{"path":"p","text":%q,"modules":[{"name":"g.wasm","wasm":%q}]}`,
		"[[rules]]\ntools = ['echo']\npolicy = './g.wasm#prefix'\nsettings.root = '/srv/'", base64.StdEncoding.EncodeToString(module))))
	ran(t, g.Call("echo", pathArgument("/srv/a")))
	denied(t, g.Call("echo", pathArgument("/etc/a")), "policy")

	g.configure(g.run("plugin", "keygen", "ours", g.path("signing.key")) + "default = 'allow'\n" + reviewerWith("lee", ""))
	g.awaitLog("EVERY CALL IS DENIED", 1)
	mcptest.Eventually(t, "the reload", func() bool { return len(g.events("reload")) > 0 })
	answer := g.Call("echo", pathArgument("/srv/a"))
	denied(t, answer, "stored_policies")
	contains(t, answer.Text(), "no signature", "retired")
	g.ratify(mcptest.Parse(g.attempt("lee", 0, "policy", "retire", "p", "--json")))
	ran(t, g.Call("echo", pathArgument("/etc/a")))
}

func TestAStoredLimitKeepsItsCountAcrossVersionsAndItsMarksKeepItsTerms(t *testing.T) {
	g, _ := simple(t, "default = 'allow'\nreview.hold = '0s'\n"+storedScopes+reviewerWith("lee", "'lead'"))
	limit := func(most int) string {
		return draftOf("p", fmt.Sprintf("[[rules]]\nname = 'few'\ntools = ['echo']\ndecision = 'deny'\nlimit = { max = %d, window = '1h' }", most))
	}
	g.ratify(g.policyTool("propose", limit(1)))
	ran(t, g.Call("echo", "{}"))
	g.ratify(g.policyTool("supersede", limit(2)))
	ran(t, g.Call("echo", "{}"))
	denied(t, g.Call("echo", "{}"), "over_limit")

	g.ratify(g.policyTool("supersede", draftOf("p", "[[rules]]\ntools = ['echo']\ndecision = 'pass'\ntokens = ['read']\nlasts = '1h'\n"+
		"[[rules]]\ntools = ['echo']\ntriggers = ['read']\ndecision = 'review'\nreview.role = 'lead'")))
	ran(t, g.Call("echo", "{}"))
	held(t, g.Call("echo", "{}"))
	mark := mcptest.Parse(g.run("marks", "--json")).Get("/0/id")
	contains(t, g.attempt(reviewerToken, 1, "marks", "clear", mark), "lead")
	g.attempt("lee", 0, "marks", "clear", mark)
}

// workOnPolicies goes through each of the API's operations on stored policies. It needs the reviewer "lee".
func workOnPolicies(ana api) {
	t, lee := ana.t, ana.as("lee")
	t.Helper()
	decision := func(v message) string {
		return fmt.Sprintf(`{"policy":%q,"digest":%q}`, v.Get("/policy"), v.Get("/digest"))
	}
	const text = "description = 'd'\nactive_from = 2001-01-01T00:00:00Z\nexpires_at = 2999-01-01T00:00:00Z\n[[rules]]\ntriggers = ['t']\ndecision = 'review'"
	ana.as(botToken).post(401, "/policies/propose", draftOf("a/b", text))
	ana.refused(400, "bad_request", "/policies/propose", draftOf("a/b", "rules = 1"))
	ana.refused(413, "too_large", "/policies/propose", draftOf("a/b", strings.Repeat("#", 24<<20)))
	v := ana.post(200, "/policies/propose", draftOf("a/b", text))
	ana.get(200, "/policies/replay?policy=a/b")
	ana.as(botToken).post(401, "/policies/ratify", decision(v))
	ana.refused(403, "self_approval", "/policies/ratify", decision(v))
	lee.post(400, "/policies/ratify", `{"policy":"a/b"}`)
	equal(t, "the state", lee.post(200, "/policies/ratify", decision(v)).Get("/state"), "active")
	lee.refused(409, "invalid_state", "/policies/ratify", decision(v))
	lee.post(200, "/policies/reject", decision(ana.post(200, "/policies/supersede", draftOf("a/b", denyEcho))))
	ana.post(200, "/policies/withdraw", decision(ana.post(200, "/policies/retire", `{"path":"a/b"}`)))
	equal(t, "the list", pluck(ana.get(200, "/policies?prefix=a/").Each("/policies"), "/policy"), []string{"a/b@1"})
	equal(t, "the history", pluck(ana.get(200, "/policies/history?path=a/b").Each("/versions"), "/state"), []string{"active", "rejected", "withdrawn"})
	equal(t, "the text", ana.get(200, "/policies/show?policy=a/b").Get("/text"), text)
	ana.get(404, "/policies/show?policy=a/b@9")
	for _, verb := range []string{"evaluate", "evaluate-change"} {
		equal(t, verb, ana.post(200, "/policies/"+verb, `{"tool":"free","principal":"bot","tokens":["t"]}`).Get("/tokens/0"), "t")
	}
	equal(t, "the match", ana.post(200, "/policies/check-tokens", `{"tokens":["t"]}`).Get("/matches/0/policy"), "a/b@1")
	contains(t, ana.get(200, "/rules").Raw("/rules"), `"stored":"a/b@1"`)
	lee.post(200, "/policies/ratify", decision(ana.post(200, "/policies/retire", `{"path":"a/b"}`)))
}

func TestRatifyingWithAPasskeySignsOneProposal(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	g, origin := s.configure("anonymous = true\nstored.ratify.passkey = true\n" + reviewerWith("lee", "")).serveREST()
	ana, key := s.api(origin).as(reviewerToken), testpasskey.New("localhost", origin)
	s.write("tollgate.toml", s.read("tollgate.toml")+fmt.Sprintf("passkeys = [%q]\n", key.Line()))
	g.awaitLog("reloaded", 1)
	var named [2]string
	for i := range named {
		v := ana.as("lee").post(200, "/policies/propose", draftOf(fmt.Sprint("p", i), denyEcho))
		named[i] = fmt.Sprintf(`"policy":%q,"digest":%q`, v.Get("/policy"), v.Get("/digest"))
		contains(t, s.attempt(reviewerToken, 1, "policy", "ratify", v.Get("/policy"), "--digest", v.Get("/digest"), "--url", origin), "needs a passkey")
	}
	signed := func(asked, sent int) string {
		return fmt.Sprintf(`{%s,"passkey":%s}`, named[sent], key.Get(ana.post(200, "/policies/challenge", "{"+named[asked]+"}").Get("/publicKey/challenge")))
	}
	ana.refused(403, "passkey_refused", "/policies/ratify", signed(0, 1))
	equal(t, "the state", ana.post(200, "/policies/ratify", signed(0, 0)).Get("/state"), "active")
	equal(t, "the audited credential", pluck(s.events("policy_ratified"), "/passkey"), []string{key.CredentialID()})
	equal(t, "audited refusals", len(s.events("policy_refusal")), 3)
}
