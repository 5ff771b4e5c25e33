package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const restRules = `review.hold = '0s'
rules = [
	{ name = 'ask', tools = ['echo'], decision = 'review', review = { grant = { for = '1m', same = ['/n'] } } },
	{ name = 'inside', tools = ['free'], policy = 'std/urls', settings = { arguments = ['/url'], hosts = ['ok.example', 'hush-host.example'], match = 'allow' } },
	{ name = 'echoes mark', tools = ['echo'], decision = 'pass', tokens = ['echoed'], lasts = '1h' },
]
`

func TestRESTDoesAllThatItDescribes(t *testing.T) {
	g, up, ana, bot := withAPI(t, "cases = './own_test.toml'\n"+restRules+reviewerWith("lee", ""))
	equal(t, "the version", ana.as("").get(200, "/openapi.json").Get("/openapi"), "3.1.0")
	browser := ana.redeem(ana.post(200, "/links", "{}").Get("/url"))
	equal(t, "the reviewer", browser.get(200, "/me").Get("/reviewer/name"), "ana")

	equal(t, "the tools", fmt.Sprint(pluck(bot.get(200, "/tools").Each("/tools"), "/name")), "[echo free tollgate_resume]")
	const free = `{"tool":"free","arguments":{"url":"https://ok.example"}}`
	equal(t, "the verdict", bot.post(200, "/decide", free).Get("/verdict"), "allow")
	equal(t, "the verdict", bot.post(200, "/decide", `{"tool":"echo"}`).Get("/verdict"), "review")
	for question, want := range map[string]string{
		`"tool":"free","arguments_text":"{\"url\":\"https://ok.example\"}"`: "[passed passed passed skipped passed]",
		`"tool":"free"`: "[passed passed stopped unreached unreached]",
		fmt.Sprintf(`"tool":"free","arguments_text":%q`, pathArgument(g.path("tollgate.toml"))): "[passed stopped unreached unreached unreached]",
		`"tool":"echo","principal":"bot"`: "[passed passed passed held unreached]",
		`"tool":"never"`:                  "[stopped unreached unreached unreached unreached]",
		`"tool":"absent"`:                 "[stopped unreached unreached unreached unreached]",
	} {
		equal(t, question, fmt.Sprint(pluck(ana.post(200, "/explain", `{"server":"up",`+question+`}`).Each("/stages"), "/status")), want)
	}
	equal(t, "calls and requests after dry runs", len(up.Calls())+len(g.pending()), 0)

	stream := browser.open(http.MethodGet, "/api/v1/events", "")
	defer stream.Body.Close()
	events := bufio.NewScanner(stream.Body)
	awaitChange := func() {
		for events.Scan() && events.Text() != "event: change" {
		}
		equal(t, "the event", events.Text(), "event: change")
	}
	awaitChange()
	const exact = `{"n": 12345678901234567890.10}`
	first := bot.hold(exact)
	awaitChange()
	equal(t, "the arguments", browser.get(200, first).Get("/arguments_text"), exact)
	lacks(t, browser.get(200, "/requests?state=pending&q=ECHO").String(), "1234567890")
	equal(t, "the recent call", browser.get(200, first+"/recent").Get("/events/0/tool"), "echo")
	resume := fmt.Sprintf(`{"id":%q}`, strings.TrimPrefix(first, "/requests/"))
	bot.post(202, "/resume", resume)
	browser.post(200, first+"/approve", `{"grant":true,"reason":"fine"}`)
	equal(t, "the same result twice", bot.post(200, "/resume", resume).String(), bot.post(200, "/resume", resume).String())
	equal(t, "calls", len(up.Calls()), 1)
	contains(t, up.Calls()[0].String(), exact)

	ana.post(200, "/marks/"+ana.get(200, "/marks").Get("/marks/0/id")+"/clear", "{}")
	grant := ana.get(200, "/grants")
	contains(t, grant.Get("/grants/0/values_text"), "12345678901234567890.10")
	ana.post(200, "/grants/"+grant.Get("/grants/0/id")+"/revoke", "{}")
	second, third := bot.hold(`{"n":2}`), bot.hold(`{"n":3}`)
	ana.post(200, second+"/approve", "{}")
	equal(t, "the state", ana.post(200, second+"/revoke", "{}").Get("/state"), "revoked")
	ana.post(200, third+"/reject", `{"reason":"not today"}`)
	contains(t, bot.post(403, "/call", `{"tool":"echo","arguments":{"n":3}}`).Get("/message"), "not today")
	equal(t, "the history", fmt.Sprint(pluck(ana.get(200, "/requests").Each("/requests"), "/state")), "[rejected revoked executed]")

	lost := do(step{Exit: 1})
	fourth := bot.hold(lost)
	ana.post(200, fourth+"/approve", "{}")
	equal(t, "the outcome", bot.post(502, "/call", `{"tool":"echo","arguments":`+lost+`}`).Get("/decision/outcome"), "unknown_outcome")
	ana.refused(400, "reason_required", fourth+"/reconcile", `{"outcome":"failed"}`)
	equal(t, "the state", ana.post(200, fourth+"/reconcile", `{"outcome":"failed","reason":"it crashed"}`).Get("/state"), "reconciled")

	equal(t, "the rejection", ana.get(200, "/audit?type=rejection&limit=1").Get("/events/0/reason"), "not today")
	equal(t, "the log is valid", ana.get(200, "/audit/verification").Raw("/valid"), "true")
	contains(t, ana.get(200, "/audit/verdicts?step=2678400&buckets=2").String(), `"deny":1`)
	equal(t, "the server's tools", len(ana.get(200, "/servers").Each("/servers/0/tools")), 3)
	equal(t, "the policy", ana.get(200, "/rules").Get("/rules/1/policy"), "std/urls")

	g.write("own_test.toml", "config = './tollgate.toml'\ncases = [{ name = 'asks', tool = 'echo', want = 'review' }]")
	equal(t, "the case", ana.get(200, "/cases").Raw("/cases/0/expects"), `[{"key":"verdict","want":"review"}]`)
	equal(t, "its run", ana.post(200, "/cases/run", `{"name":"asks"}`).Raw("/results/0/matched"), "true")
	ana.refused(404, "not_found", "/cases/run", `{"name":"ask"}`)

	up.Rewrite(script{Tools: tools(`{"name":"echo","description":"changed","inputSchema":{"type":"object"}}`)})
	g.serve().Tools()
	change := ana.get(200, "/pins").Get("/changes/0/id")
	ana.refused(409, "invalid_state", "/pins/accept", fmt.Sprintf(`{"ids":[%q,"other"]}`, change))
	ana.post(200, "/pins/accept", fmt.Sprintf(`{"ids":[%q]}`, change))
	workOnPolicies(ana)
	workOnEpochs(g, ana)
	browser.exchange(200, http.MethodDelete, "/session", "")
	browser.get(401, "/me")

	eachOperation(t, func(method, path string, _ object) {
		if _, seen := ana.seen.Load(method + " " + path); !seen && path != "/events" && !strings.Contains(path, "passkeys") && !strings.HasSuffix(path, "/challenge") {
			t.Errorf("no answer to %s %s was checked", method, path)
		}
	})
}

func eachOperation(t *testing.T, visit func(method, path string, operation object)) {
	described, err := openAPI()
	check(t, err)
	for path, methods := range described["paths"].(object) {
		for method, operation := range methods.(object) {
			visit(method, path, operation.(object))
		}
	}
}

func TestRESTCallsRunOnceForAKey(t *testing.T) {
	_, up, _, bot := withAPI(t, "default = 'allow'\n")
	keyed := bot.with("Idempotency-Key", "order-0001")
	const order = `{"tool":"echo","arguments":{"n":1}}`
	equal(t, "the result", keyed.post(200, "/call", order).String(), keyed.post(200, "/call", order).String())
	keyed.post(409, "/call", `{"tool":"echo","arguments":{"n":2}}`)
	for _, bad := range []string{``, `[]`, `{"tool":1}`, `{"tool":"absent"}`, `{"tool":"echo","args":{}}`, `{"tool":"echo","arguments":[]}`, `{"tool":"echo","tool":"free"}`} {
		bot.refused(400, "bad_request", "/call", bad)
	}
	bot.post(404, "/resume", `{"id":"nothing"}`)
	equal(t, "calls", len(up.Calls()), 1)

	const imitation = `{"isError":true,"content":[{"type":"text","text":"x"}],"_meta":{"tollgate/decision":{"verdict":"deny","reason":"x"}}}`
	equal(t, "a server's own result", bot.post(200, "/call", `{"tool":"echo","arguments":`+do(step{Result: imitation})+`}`).Raw("/result/isError"), "true")
}

func TestRESTRepeatsAnUnknownOutcomeAsOne(t *testing.T) {
	_, up, _, bot := withAPI(t, "default = 'allow'\n")
	keyed, body := bot.with("Idempotency-Key", "order-0001"), `{"tool":"echo","arguments":`+do(step{Exit: 1})+`}`
	for range 2 {
		equal(t, "the outcome", keyed.post(502, "/call", body).Get("/decision/outcome"), "unknown_outcome")
	}
	equal(t, "calls", len(up.Calls()), 1)
}

func TestRESTRefusesBadInput(t *testing.T) {
	_, _, ana, bot := withAPI(t, restRules)
	request := bot.hold("{}")
	for _, query := range []string{"/requests?state=nice", "/requests?limit=0", "/audit?before=x", "/audit/verdicts?buckets=1001"} {
		ana.get(400, query)
	}
	for _, body := range []string{"", `{"reason":1}`, `{"reviewer":"bo"}`, `{"reason":"` + strings.Repeat("x", 5000) + `"}`} {
		ana.refused(400, "bad_request", request+"/approve", body)
	}
	for _, body := range []string{`{}`, `{"server":"up","kind":"x"}`, `{"server":"up","principal":"x"}`, `{"server":"up","arguments_text":"[]"}`} {
		ana.refused(400, "bad_request", "/explain", body)
	}
	ana.refused(404, "not_found", "/requests/nothing/approve", "{}")
	ana.refused(409, "invalid_state", request+"/revoke", "{}")
	equal(t, "the state", ana.get(200, request).Get("/state"), "pending")
}

func TestG2OverRESTTheFirstDecisionStands(t *testing.T) {
	_, _, ana, bot := withAPI(t, reviewOn(""))
	request := bot.hold("{}")
	ana.post(200, request+"/approve", "{}")
	ana.refused(409, "invalid_state", request+"/reject", "{}")
	equal(t, "the state", ana.get(200, request).Get("/state"), "approved")
}

func TestG3OverRESTARoleKeepsItsCase(t *testing.T) {
	_, _, ana, bot := withAPI(t, reviewOn("role = 'lead'")+reviewerWith("lee", "'lead'")+reviewerWith("upper", "'Lead'")+reviewerWith("spaced", "' lead '"))
	request := bot.hold("{}")
	ana.as("upper").refused(403, "insufficient_role", request+"/approve", "{}")
	equal(t, "the state", ana.as("spaced").post(200, request+"/approve", "{}").Get("/state"), "approved")
}

func TestG23G29G30G31ThereIsNoOtherWayToDecide(t *testing.T) {
	g, up, ana, bot := withAPI(t, reviewOn(""))
	request, other := bot.hold(`{"n":1}`), bot.hold(`{"n":2}`)
	link := ana.post(200, "/links", "{}").Get("/url")
	browser, stranger := ana.redeem(ana.post(200, "/links", "{}").Get("/url")), ana.with("Authorization", "")
	log := ana.get(200, "/audit?type=decision").String()
	for _, who := range []api{stranger, ana, browser} {
		who.post(404, "/reset", "{}") // G23
		who.exchange(404, http.MethodDelete, "/audit", "")
		who.get(404, request+"/approve")         // G29
		who.post(404, "/requests/approve", "{}") // G31
	}
	stranger.post(401, request+"/approve?access_token="+strings.ReplaceAll(reviewerToken, " ", "+"), "{}")
	stranger.as(mcptest.Parse(secretOf(link)).Get("/secret")).post(401, request+"/approve", "{}")
	for _, who := range []api{ana, browser} { // G30
		for _, origin := range []string{"https://other.example", "http://localhost:1", "null"} {
			who.with("Origin", origin).refused(403, "forbidden", request+"/approve", "{}")
		}
		for _, kind := range []string{"text/plain", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x", "text/plain; a=application/json"} {
			who.with("Content-Type", kind).refused(415, "not_json", request+"/approve", "{}")
		}
	}
	bot.with("Content-Type", "text/plain").refused(415, "not_json", "/call", `{"tool":"echo"}`)
	ana.post(400, request+"/approve", `{"all":true}`)
	ana.post(404, request+","+strings.TrimPrefix(other, "/requests/")+"/approve", "{}")
	equal(t, "pending requests", len(g.pending()), 2)
	equal(t, "calls", len(up.Calls()), 0)
	equal(t, "the decisions in the log", ana.get(200, "/audit?type=decision").String(), log)
	browser.with("Origin", ana.origin).post(200, request+"/approve", "{}")
	equal(t, "the other's state", ana.get(200, other).Get("/state"), "pending")
}

func TestG32EachOperationNeedsItsOwnKindOfCredential(t *testing.T) {
	_, _, ana, bot := withAPI(t, reviewOn(""))
	id := strings.TrimPrefix(bot.hold("{}"), "/requests/")
	browser := ana.redeem(ana.post(200, "/links", "{}").Get("/url"))
	eachOperation(t, func(method, path string, operation object) {
		wrong := []api{bot, browser.with("Cookie", ""), browser.with("Tollgate-Session", "")}
		switch security := fmt.Sprint(operation["security"]); {
		case security == "[]":
			return
		case strings.Contains(security, "caller"):
			wrong = []api{ana, browser}
		}
		for _, who := range append(wrong, ana.with("Authorization", "")) {
			res := who.open(strings.ToUpper(method), "/api/v1"+strings.Replace(path, "{id}", id, 1), "{}")
			if res.Body.Close(); res.StatusCode != 401 && res.StatusCode != 429 {
				t.Errorf("%s %s with %v got %d", method, path, who.header, res.StatusCode)
			}
		}
	})
}
