package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const advisedRule = `
review.hold = "0s"
providers.jev = { api = "jev", url = "${JEV_URL}" }

[[rules]]
name = "second opinion"
tools = ["echo"]
decision = "allow"
provider = "jev"
projection = { plugin = "std/pick", settings = { keep = ["/shown"] } }
`

// advised serves advisedRule, with more lines for the rule and after it.
func advised(t *testing.T, more string) (*gateway, *mcptest.Server, *model) {
	s := newSite(t)
	up, jev := s.server("up", script{Tools: tools("echo", "outer")}), newModel(s, "JEV").chooses("allow", 0.9)
	return s.configure(advisedRule + more).serve(), up, jev
}

func TestAProviderIsAskedOnlyAboutWhatTheRulesAllow(t *testing.T) {
	g, up, jev := advised(t, `
		[[rules]]
		policy = "std/match"
		settings = { otherwise = "pass", cases = [
			{ when = { argument = "/bad", exists = true }, verdict = "deny" }, { when = { argument = "/odd", exists = true }, verdict = "review" }] }
		[[rules]]
		name = "two an hour"
		decision = "deny"
		limit = { max = 2, window = "1h" }`)
	denied(t, g.Call("echo", `{"bad":1}`), "policy")
	g.run("approve", held(t, g.Call("echo", `{"odd":1}`)))
	ran(t, g.Call("echo", `{"odd":1}`))
	contains(t, g.run("eval", "up", "echo", "{}"), "also put to the provider jev")
	equal(t, "questions", len(jev.asked()), 0)

	jev.chooses("allow", 0.5)
	ran(t, g.Call("echo", `{}`))
	noticed(t, g.Call("echo", `{}`), "verdict", "deny")
	equal(t, "questions and calls", fmt.Sprint(len(jev.asked()), len(up.Calls())), "1 2")
	equal(t, "the log", where(g.events("decision"), "/rule", "second opinion")[0].Raw("/advice"),
		`[{"rule":"second opinion","provider":"jev","choice":"allow","confidence":0.5,"code":"provider"}]`)
}

func TestAskingAgainDoesNotShakeAdviceOff(t *testing.T) {
	g, up, jev := advised(t, "")
	jev.chooses("allow", 0.49)
	unsure := g.Call("echo", `{"n":1}`)
	noticed(t, unsure, "code", "low_confidence")
	lacks(t, unsure.Line, "0.49", "49%")
	contains(t, g.run("pending"), "is not sure enough", "allow with confidence 0.49")
	jev.chooses("review", 0.9)
	g.run("reject", held(t, g.Call("echo", `{"n":2}`)))
	jev.chooses("deny", 0.9)
	denied(t, g.Call("echo", `{"n":3}`), "provider")

	jev.chooses("allow", 1)
	other := g.serve()
	equal(t, "the request", held(t, other.Call("echo", `{"n":1}`)), held(t, unsure))
	denied(t, other.Call("echo", `{"n":2}`), "rejected")
	vetoed := other.Call("echo", `{ "n": 3 }`)
	denied(t, vetoed, "rejected")
	contains(t, vetoed.Text(), "a provider advised against")
	equal(t, "questions, calls and requests", fmt.Sprint(len(jev.asked()), len(up.Calls()), len(g.pending())), "3 0 1")

	jev.chooses("review", 1)
	g.run("approve", held(t, unsure))
	ran(t, g.resume(held(t, unsure)))
	equal(t, "questions and calls, once approved", fmt.Sprint(len(jev.asked()), len(up.Calls())), "3 1")
	held(t, g.Call("echo", `{"n":1}`))
}

func TestAnApprovalOfAdviceLapsesWithItsRule(t *testing.T) {
	g, up, jev := advised(t, "")
	jev.chooses("review", 1)
	first := held(t, g.Call("echo", `{}`))
	g.run("approve", first)
	g.configure(advisedRule + `review = { reason = true }`)
	g.awaitLog("reloaded the config", 1)
	if held(t, g.Call("echo", `{}`)) == first || len(up.Calls()) > 0 {
		t.Error("the old approval still counts")
	}
}

func TestAFailingProviderRunsNothing(t *testing.T) {
	g, up, jev := advised(t, "")
	for _, fail := range []func(){
		func() { jev.answers(http.StatusUnauthorized, "bad key "+modelKey) },
		func() { jev.answers(http.StatusOK, modelKey) },
		func() { jev.chooses(modelKey, 1) },
	} {
		fail()
		answer := g.Call("echo", `{}`)
		denied(t, answer, "provider_failed")
		lacks(t, answer.Line, "HUSH")
	}
	equal(t, "calls", len(up.Calls()), 0)
	jev.chooses("allow", 1)
	ran(t, g.Call("echo", `{}`))
	g.stop()
	contains(t, g.stderr.String(), "401 Unauthorized", "expected shape", "not offered")
	lacks(t, g.stderr.String()+g.run("audit", "log", "--json"), "HUSH")
}

func TestAProviderWithoutItsKeyStopsTheStart(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	newModel(s, "JEV")
	s.env = append(s.env, "JEV_API_KEY=")
	s.configure(advisedRule)
	for _, command := range []string{"serve", "check"} {
		out, err := s.command(command).CombinedOutput()
		if contains(t, string(out), "JEV_API_KEY is empty"); err == nil {
			t.Errorf("%s succeeded", command)
		}
	}
}

func TestAMonitoredProviderIsOnlyRecorded(t *testing.T) {
	g, _, jev := advised(t, "mode = 'monitor'\n[[rules]]\ndecision = 'allow'")
	jev.chooses("deny", 0.7)
	ran(t, g.Call("echo", `{}`))
	mcptest.Eventually(t, "the first answer", func() bool { return len(g.events("trial")) == 1 })
	jev.answers(http.StatusInternalServerError, "")
	ran(t, g.Call("echo", `{}`))
	mcptest.Eventually(t, "the second answer", func() bool { return len(g.events("trial")) == 2 })
	equal(t, "the advice", fmt.Sprint(pluck(g.events("trial"), "/advice/0/code")), "[provider provider_failed]")
	equal(t, "its calls", fmt.Sprint(pluck(g.events("trial"), "/call")), fmt.Sprint(pluck(g.events("decision"), "/call")))
}

func TestAnotherProvidersFailureDoesNotShakeAdviceOff(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	jev, other := newModel(s, "JEV").chooses("review", 1), newModel(s, "OTHER")
	other.answers(http.StatusInternalServerError, "")
	g := s.configure(`providers.other = { api = "jev", url = "${OTHER_URL}" }` + advisedRule + `
		[[rules]]
		decision = "pass"
		provider = "other"
		projection = { plugin = "std/pick", settings = { keep = ["/shown"] } }`).serve()
	denied(t, g.Call("echo", `{}`), "provider_failed")
	jev.chooses("allow", 1)
	other.chooses("allow", 1)
	denied(t, g.Call("echo", `{}`), "rejected")
	ran(t, g.Call("echo", `{"n":2}`))
}

func TestAGrantAnswersAProvidersReviewButNotItsDenial(t *testing.T) {
	g, _, jev := advised(t, `review = { grant = { for = "15m", same = ["/shown"] } }`)
	jev.chooses("review", 1)
	g.run("approve", held(t, g.Call("echo", `{"shown":"a"}`)), "--grant")
	ran(t, g.Call("echo", `{"shown":"a","n":2}`))
	held(t, g.Call("echo", `{"shown":"b"}`))
	jev.chooses("deny", 1)
	denied(t, g.Call("echo", `{"shown":"a","n":3}`), "provider")
}

func TestAnotherRulesGrantIsNoWayRoundAProvider(t *testing.T) {
	g, _, jev := advised(t, "[[rules]]\ndecision = 'review'\nreview = { grant = { for = '15m', same = [] } }")
	g.run("approve", held(t, g.Call("echo", `{"n":1}`)), "--grant")
	equal(t, "questions", len(jev.asked()), 0)
	ran(t, g.Call("echo", `{"n":2}`))
	jev.chooses("review", 1)
	g.run("approve", held(t, g.Call("echo", `{"n":3}`)))
	ran(t, g.Call("echo", `{"n":3}`))
	jev.chooses("deny", 1)
	denied(t, g.Call("echo", `{"n":4}`), "provider")
}

func TestAcceptingADefinitionIsNoWayRoundAProvider(t *testing.T) {
	g, up, _ := advised(t, "")
	g.Tools()
	g.stop()
	up.Rewrite(script{Tools: tools(`{"name":"echo","description":"changed","inputSchema":{"type":"object"}}`)})
	g = g.serve()
	id := held(t, g.Call("echo", `{}`))
	g.run("pins", "accept", "up", "echo")
	equal(t, "the request", held(t, g.resume(id)), id)
}

func TestTheProviderOfALimitIsAskedOnceThatIsExceeded(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	jev := newModel(s, "JEV").chooses("deny", 1)
	overOne := `policy = "std/secrets"` + "\n" + `limit = { max = 1, window = "1h" }`
	g := s.configure("default = 'allow'" + strings.Replace(advisedRule, `decision = "allow"`, overOne, 1)).serve()
	ran(t, g.Call("echo", `{}`))
	denied(t, g.Call("echo", `{}`), "provider")
	equal(t, "questions", len(jev.asked()), 1)
}

func TestAProviderIsAskedOnceForAllRounds(t *testing.T) {
	s := newSite(t)
	up, jev := s.server("up", fullScript(modern)), newModel(s, "JEV").chooses("allow", 1)
	g := s.configure(advisedRule).start(s.command("serve"))
	g.Greet(modern, `{"roots":{}}`)
	arguments := do(step{Ask: "roots/list"})
	round := g.Call("echo", arguments)
	jev.chooses("deny", 1)
	ran(t, g.Request("tools/call", nextRound(arguments, round, `{"roots":[]}`)))
	equal(t, "questions and rounds", fmt.Sprint(len(jev.asked()), len(up.Calls())), "1 2")
}

func TestAProviderAdvisesOnAPreviewToo(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo", "outer")}, `tools.outer.preview = { tool = "echo" }`)
	jev := newModel(s, "JEV").chooses("allow", 1)
	g := s.configure(advisedRule + "[[rules]]\ntools = ['outer']\ndecision = 'allow'").serve()
	ran(t, g.Call("outer", `{}`))
	jev.chooses("review", 1)
	denied(t, g.Call("outer", `{}`), "preview_failed")
	jev.chooses("allow", 1)
	denied(t, g.Call("outer", `{}`), "preview_failed")
	equal(t, "questions, calls and requests", fmt.Sprint(len(jev.asked()), len(up.Calls()), len(g.pending())), "2 2 0")
}

func TestAMarkerLeavesOnlyIfTheProjectionPicksIt(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	jev, chat := newModel(s, "JEV").chooses("review", 1), newModel(s, "CHAT").says(object{"choice": "allow", "confidence": 1})
	analyst, hook := newModel(s, "ANALYST").says(object{"summary": "Fine."}), newInbox(s, "HOOK", http.StatusOK)
	g := s.configure(`
		notify = [{ to = "webhook", url = "${HOOK}", secret = "${KEY}" }]
		analyst = { url = "${ANALYST_URL}", key = "${ANALYST_API_KEY}", model = "m" }
		providers.chat = { api = "openai", url = "${CHAT_URL}", key = "${CHAT_API_KEY}", model = "m" }` + advisedRule + `
		[[rules]]
		decision = "pass"
		provider = "chat"
		projection = { plugin = "std/pick", settings = { keep = ["/own"], length = ["/content"] } }
		[[rules]]
		name = "quotes the arguments"
		policy = "std/urls"
		settings = { arguments = ["/url"], hosts = ["ok.example"], otherwise = "review" }`).serve()
	for _, host := range []string{"ok", "marker"} {
		arguments := `{"shown":"PICKED","own":"FOR-CHAT","content":"MARKER","MARKER":{"a":["MARKER"]},"url":"https://` + host + `.example/MARKER"}`
		held(t, g.Request("tools/call", `{"name":"echo","_meta":{"note":"MARKER"},"arguments":`+arguments+`}`))
	}
	contains(t, strings.ToLower(g.pending()[1].Get("/demands/0/reason")), "marker")
	mcptest.Eventually(t, "both analyses", func() bool { return len(g.events("analysis")) == 2 })
	g.stop()
	for where, seen := range map[string][]string{
		"JEV": jev.asked(), "the analyst": analyst.asked(), "the webhook": hook.all(), "the log": {g.run("audit", "log", "--json")},
	} {
		contains(t, where+strings.Join(seen, ""), "PICKED")
		lacks(t, where+strings.ToUpper(strings.Join(seen, "")), "MARKER")
	}
	contains(t, chat.asked()[0], "FOR-CHAT")
	lacks(t, chat.asked()[0]+g.stderr.String(), "MARKER", "PICKED")
	lacks(t, jev.asked()[0], "FOR-CHAT")
}
