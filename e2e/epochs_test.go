package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const (
	spanScopes = `scopes = ["epochs:enter", "epochs:write", "sessions:enter", "sessions:write"]`
	spanConfig = "default = 'allow'\nprincipals.local." + spanScopes
)

// ownTool calls one of the gateway's own tools, which must succeed, and returns its JSON.
func (g *gateway) ownTool(tool, arguments string) message {
	g.t.Helper()
	return mcptest.Parse(ran(g.t, g.Call(tool, arguments)))
}

func (g *gateway) ownToolRefuses(tool, arguments, words string) {
	g.t.Helper()
	answer := g.Call(tool, arguments)
	equal(g.t, tool+" is an error", answer.Raw("/result/isError"), "true")
	contains(g.t, answer.Text(), words)
}

// stamp makes a call, and returns the epoch and the session that its server was told.
func (g *gateway) stamp() [2]string {
	g.t.Helper()
	params := mcptest.Parse(ran(g.t, g.Call("echo", `{}`)))
	return [2]string{params.Get("/_meta/tollgate~1epoch"), params.Get("/_meta/tollgate~1session")}
}

func spanID(id string) string { return fmt.Sprintf(`{"id":%q}`, id) }

func TestAnEpochGoesFromActiveToSealedToArchived(t *testing.T) {
	g, _ := simple(t, spanConfig)
	e1 := spanID("e1")
	made := g.ownTool("epoch_create", `{"id":"e1","description":"the first","root_intents":["a","b"]}`)
	equal(t, "the epoch", []string{made.Get("/state"), made.Get("/description"), made.Raw("/root_intents"), made.Get("/created_by")},
		[]string{"active", "the first", `["a","b"]`, "local"})
	g.ownToolRefuses("epoch_create", e1, `there is already an epoch "e1"`)
	g.ownToolRefuses("epoch_create", spanID("a b"), "is not an id")
	g.ownToolRefuses("epoch_archive", e1, "seal it first")
	for _, tool := range []string{"epoch_enter", "epoch_seal", "epoch_archive"} {
		g.ownToolRefuses(tool, spanID("e9"), `there is no epoch "e9"`)
	}

	g.ownTool("epoch_create", spanID("e2"))
	equal(t, "leaving none", g.ownTool("epoch_exit", `{}`).Line, `{"exited":null}`)
	equal(t, "entering", g.ownTool("epoch_enter", spanID("e2")).Line, `{"entered":"e2","previous":null}`)
	equal(t, "entering another", g.ownTool("epoch_enter", e1).Line, `{"entered":"e1","previous":"e2"}`)
	equal(t, "the stamp", g.stamp(), [2]string{"e1", ""})
	equal(t, "leaving", g.ownTool("epoch_exit", `{}`).Line, `{"exited":"e1"}`)

	equal(t, "the summary", g.ownTool("epoch_seal", `{"id":"e1","summary":"done"}`).Get("/summary"), "done")
	g.ownToolRefuses("epoch_seal", e1, "is already sealed")
	g.ownToolRefuses("epoch_enter", e1, "is sealed, and cannot be entered")
	equal(t, "the summary when archived", g.ownTool("epoch_archive", e1).Get("/summary"), "done")
	g.ownToolRefuses("epoch_enter", e1, "is archived, and cannot be entered")
	g.ownToolRefuses("epoch_archive", e1, "is already archived")
	g.ownToolRefuses("epoch_seal", e1, "is already archived")
	g.ownToolRefuses("epoch_create", e1, "there is already")
	listed := g.ownTool("epoch_list", `{}`).Each("/epochs")
	equal(t, "the list", append(pluck(listed, "/id"), pluck(listed, "/state")...), []string{"e1", "e2", "archived", "active"})
}

func TestASessionIsActiveAndThenCompletedOrAbandonedForGood(t *testing.T) {
	g, _ := simple(t, spanConfig)
	made := g.ownTool("session_create", `{"agent_id":"planner","working_branch":"main"}`)
	first, second := made.Get("/id"), g.ownTool("session_create", `{"agent_id":"coder"}`).Get("/id")
	equal(t, "the session", []string{made.Get("/state"), made.Get("/agent_id"), made.Get("/working_branch")}, []string{"active", "planner", "main"})
	g.ownToolRefuses("session_create", `{"agent_id":" "}`, "names no agent")
	equal(t, "all sessions", pluck(g.ownTool("session_list", `{}`).Each("/sessions"), "/id"), []string{first, second})
	equal(t, "one agent's", pluck(g.ownTool("session_list", `{"agent_id":"coder"}`).Each("/sessions"), "/id"), []string{second})

	g.ownToolRefuses("session_enter", spanID("nope"), "there is no session")
	equal(t, "leaving none", g.ownTool("session_exit", `{}`).Line, `{"exited":null}`)
	equal(t, "entering", g.ownTool("session_enter", spanID(first)).Line, `{"entered":"`+first+`","previous":null}`)
	equal(t, "the previous one", g.ownTool("session_enter", spanID(second)).Get("/previous"), first)
	equal(t, "leaving", g.ownTool("session_exit", `{}`).Get("/exited"), second)

	equal(t, "ending", g.ownTool("session_end", spanID(first)).Get("/state"), "completed")
	equal(t, "giving up", g.ownTool("session_end", with(spanID(second), "state", `"abandoned"`)).Get("/state"), "abandoned")
	for _, id := range []string{first, second} {
		g.ownToolRefuses("session_enter", spanID(id), "cannot be entered")
		g.ownToolRefuses("session_end", spanID(id), "that is for good")
		denied(t, g.Call("session_end", with(spanID(id), "state", `"active"`)), "invalid_arguments")
	}
}

func TestPointersAreIndependentAndHoldAcrossACallersGateways(t *testing.T) {
	g, up := simple(t, spanConfig)
	other := g.serve()
	equal(t, "no stamp", other.stamp(), [2]string{})
	g.ownTool("epoch_create", spanID("e1"))
	session := g.ownTool("session_create", `{"agent_id":"a"}`).Get("/id")
	g.ownTool("epoch_enter", spanID("e1"))
	g.run("session", "enter", session)
	equal(t, "both", other.stamp(), [2]string{"e1", session})
	g.ownTool("epoch_exit", `{}`)
	equal(t, "the session alone", other.stamp(), [2]string{"", session})
	g.ownTool("epoch_enter", spanID("e1"))
	g.ownTool("session_exit", `{}`)
	equal(t, "the epoch alone", other.stamp(), [2]string{"e1", ""})

	g.run("epoch", "seal", "e1")
	refusal := other.Call("echo", `{}`)
	denied(t, refusal, "epoch_sealed")
	contains(t, refusal.Text(), "epoch_exit")
	other.ownTool("epoch_exit", `{}`)
	other.ownTool("session_enter", spanID(session))
	g.run("session", "end", session)
	denied(t, g.Call("echo", `{}`), "session_ended")
	g.ownTool("session_exit", `{}`)
	equal(t, "no stamp again", other.stamp(), [2]string{})
	equal(t, "calls", len(up.Calls()), 5)

	other.stop()
	var stamps []string
	for _, decision := range where(where(g.events("decision"), "/tool", "echo"), "/verdict", "allow") {
		outcome := where(g.events("outcome"), "/call", decision.Get("/call"))[0]
		stamp := decision.Get("/epoch") + "|" + decision.Get("/session")
		equal(t, "the outcome's stamp", outcome.Get("/epoch")+"|"+outcome.Get("/session"), stamp)
		stamps = append(stamps, stamp)
	}
	equal(t, "the log's stamps", stamps, []string{"|", "e1|" + session, "|" + session, "e1|", "|"})
}

func TestAClientCannotForgeAStampOrUseToolsBeyondItsScopes(t *testing.T) {
	g, _ := simple(t, "default = 'allow'\nprincipals.local.scopes = ['epochs:enter']\nprincipals.ci = { token_sha256 = '"+fmt.Sprintf("%064d", 1)+"', "+spanScopes+" }")
	equal(t, "the tools", g.ToolNames(), []string{"echo", "epoch_list", "epoch_enter", "epoch_exit"})
	refused(t, g.Call("epoch_create", spanID("mine")), -32602)
	forge := func() string {
		const meta = `{"tollgate/epoch":"x","TOLLGATE/Session":"x","tollgate\/\u0073ession":"x","mine":1}`
		return mcptest.Parse(ran(t, g.Request("tools/call", `{"name":"echo","_meta":`+meta+`}`))).Raw("/_meta")
	}
	g.run("epoch", "create", "e1")
	g.run("epoch", "enter", "e1", "--principal", "ci")
	equal(t, "_meta while only another caller is in an epoch", forge(), `{"mine":1}`)
	g.ownTool("epoch_enter", spanID("e1"))
	equal(t, "_meta", forge(), `{"mine":1,"tollgate/epoch":"e1"}`)
	g.ownTool("epoch_exit", `{}`)
	equal(t, "who is left", g.ownTool("epoch_list", `{}`).Raw("/epochs/0/entered_by"), `["ci"]`)
}

func TestTheConsoleRunsACaseOfTheGatewaysOwnTool(t *testing.T) {
	g, _, ana, _ := withAPI(t, "cases = './own_test.toml'\nprincipals.local."+spanScopes+"\n")
	g.write("own_test.toml", "config = './tollgate.toml'\ncases = [{ name = 'own', server = 'tollgate', tool = 'epoch_exit', want = 'allow' }]")
	equal(t, "the case's run", ana.post(200, "/cases/run", `{}`).Raw("/results/0/matched"), "true")
}

// workOnEpochs goes through each of the API's operations on epochs and sessions.
func workOnEpochs(g *gateway, ana api) {
	const e1 = `{"kind":"epoch","id":"2027/q1"}`
	equal(g.t, "its creator", ana.post(200, "/spans/create", e1).Get("/created_by"), "ana")
	ana.refused(409, "invalid_state", "/spans/create", e1)
	ana.refused(400, "bad_request", "/spans/create", `{"kind":"era","id":"a"}`)
	ana.refused(400, "bad_request", "/spans/enter", with(e1, "principal", `"nobody"`))
	ana.post(200, "/spans/enter", with(e1, "principal", `"bot"`))
	equal(g.t, "who is in it", ana.get(200, "/spans?kind=epoch").Raw("/spans/0/entered_by"), `["bot"]`)
	equal(g.t, "what is left", ana.post(200, "/spans/exit", `{"kind":"epoch","principal":"bot"}`).Get("/exited"), "2027/q1")
	contains(g.t, g.attempt(reviewerToken, 0, "epoch", "seal", "2027/q1", "--url", ana.origin, "-c", "nowhere.toml"), "is sealed")
	equal(g.t, "its extent", ana.get(200, "/spans/extent?id=2027/q1").String(), `{"sealed":true,"pruned":false}`)
	ana.get(409, "/spans/bundle?id=none")
	g.write("q1.bundle", g.attempt(reviewerToken, 0, "epoch", "export", "2027/q1", "--url", ana.origin, "-c", "nowhere.toml"))
	contains(g.t, g.run("audit", "check", g.path("q1.bundle"), "--key", strings.TrimSpace(g.run("audit", "key"))), "2027/q1")
	ana.seen.Store("get /spans/bundle", true) // which is not JSON
	equal(g.t, "its state", ana.post(200, "/spans/advance", with(e1, "state", `"archived"`)).Get("/state"), "archived")
}
