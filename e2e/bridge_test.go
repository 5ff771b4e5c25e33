package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const (
	modern, legacy = mcptest.Modern, "2025-11-25"

	answersAll     = `{"elicitation":{},"sampling":{},"roots":{}}`
	subscriptionID = "/params/_meta/io.modelcontextprotocol~1subscriptionId"
)

// A bridge is a gateway between a client and a server, "up", that each speak one revision.
type bridge struct {
	*gateway
	up             *mcptest.Server
	client, server string
}

func fullScript(revision string) script {
	return script{
		Revision: revision, Tools: tools("echo"), Prompts: []string{"greet"}, Resources: []string{"notes://team/a"}, Templates: []string{"notes://team/{name}"},
	}
}

func newBridge(t *testing.T, client string, server script, config string, lines ...string) bridge {
	t.Helper()
	s := newSite(t)
	up := s.server("up", server, lines...)
	return bridge{s.configure(config).serveAs(client), up, client, server.Revision}
}

// serveAs is serve for a client of one revision that answers all of a server's requests.
func (s *site) serveAs(revision string) *gateway {
	s.t.Helper()
	g := s.start(s.command("serve"))
	g.Greet(revision, answersAll)
	return g
}

// acrossEras runs a test for each of the four pairs of client and server.
func acrossEras(t *testing.T, config string, test func(*testing.T, bridge), lines ...string) {
	t.Parallel()
	for _, client := range []string{legacy, modern} {
		for _, server := range []string{legacy, modern} {
			t.Run(client+" to "+server, func(t *testing.T) { test(t, newBridge(t, client, fullScript(server), config, lines...)) })
		}
	}
}

func nextRound(arguments string, round message, response string) string {
	key, _, _ := strings.Cut(round.Raw("/result/inputRequests")[1:], ":")
	return fmt.Sprintf(`{"name":"echo","arguments":%s,"requestState":%s,"inputResponses":{%s:%s}}`, arguments, round.Raw("/result/requestState"), key, response)
}

// question waits for what the server asks in a call, and returns it with the way to answer in the client's revision.
func (b bridge) question(call mcptest.Pending, arguments, method string) (asked message, answer func(response string) mcptest.Pending) {
	b.t.Helper()
	if b.client != modern {
		asked = b.Notification(method)
		return asked, func(response string) mcptest.Pending {
			b.Reply(asked, response)
			return call
		}
	}
	round := call.Wait()
	inputs := where(round.Each("/result/inputRequests"), "/method", method)
	if round.Get("/result/resultType") != "input_required" || len(inputs) != 1 {
		b.t.Fatalf("want a round that asks for %s: %v", method, round)
	}
	lacks(b.t, round.Line, mcptest.ServerState)
	return inputs[0], func(response string) mcptest.Pending {
		return b.Begin("tools/call", nextRound(arguments, round, response))
	}
}

func TestEachRevisionReachesEachOther(t *testing.T) {
	t.Parallel()
	revisions := []string{"2024-11-05", "2025-03-26", "2025-06-18", legacy, modern}
	for _, server := range revisions {
		t.Run(server, func(t *testing.T) {
			s := newSite(t)
			s.server("up", fullScript(server))
			s.configure(allowAll)
			for _, client := range revisions {
				g := s.start(s.command("serve"))
				hello := g.Greet(client, "{}")
				contains(t, hello.Raw("/result/protocolVersion")+hello.Raw("/result/supportedVersions"), client)
				equal(t, "subscribe", hello.Raw("/result/capabilities/resources/subscribe"), "true")
				for method, params := range map[string]string{
					"tools/call": `{"name":"echo"}`, "prompts/get": `{"name":"greet"}`, "resources/read": `{"uri":"notes://team/b"}`,
					"completion/complete": `{"ref":{"type":"ref/prompt","name":"greet"},"argument":{"name":"a","value":""}}`,
				} {
					answer := g.Request(method, params)
					if answer.Raw("/result") == "" || answer.Decision("verdict") != "" || client == modern && answer.Get("/result/resultType") != "complete" {
						t.Errorf("%s in %s: %v", method, client, answer)
					}
					equal(t, "whether the server was sent a modern _meta", strings.Contains(answer.Line, "clientCapabilities"), server == modern)
				}
				g.stop()
			}
		})
	}
}

func TestAServerAsksInTheMiddleOfACall(t *testing.T) {
	acrossEras(t, allowAll, func(t *testing.T, b bridge) {
		const params, response = `{"n":12345678901234567890}`, `{"said":1.50}`
		for _, method := range []string{"elicitation/create", "sampling/createMessage", "roots/list"} {
			arguments := do(step{Ask: method, Params: params})
			asked, answer := b.question(b.BeginCall("echo", arguments), arguments, method)
			equal(t, "the question", asked.Raw("/params"), params)
			text := ran(t, answer(response).Wait())
			if contains(t, text, response); b.server == modern {
				contains(t, text, mcptest.ServerState)
			}
		}
		b.stop()
		equal(t, "calls at the server", len(b.up.Calls()), map[string]int{legacy: 3, modern: 6}[b.server])
		if b.client == modern || b.server == modern {
			equal(t, "rounds admitted", pluck(b.events("decision"), "/round"), []string{"", "2", "", "2", "", "2"})
		}
	})
}

func TestOneApprovalCoversAllRoundsOfOneCall(t *testing.T) {
	acrossEras(t, "default = 'review'\nreview.hold = '10m'", func(t *testing.T, b bridge) {
		arguments := do(step{Ask: "elicitation/create"})
		call := b.BeginCall("echo", arguments)
		b.run("approve", b.awaitHeld(1))
		_, answer := b.question(call, arguments, "elicitation/create")
		contains(t, ran(t, answer(`{"action":"accept"}`).Wait()), "accept")
		sent := len(b.up.Calls())
		again := b.BeginCall("echo", arguments)
		b.awaitHeld(2)
		again.Cancel()
		equal(t, "calls at the server", len(b.up.Calls()), sent)
	})
}

func TestTheStateOfARoundWorksOnceAndForItsOwnCall(t *testing.T) {
	t.Parallel()
	for _, server := range []string{legacy, modern} {
		t.Run(server, func(t *testing.T) {
			b, arguments := newBridge(t, modern, fullScript(server), allowAll), do(step{Ask: "roots/list"})
			round := b.Call("echo", arguments)
			state, next := round.Get("/result/requestState"), nextRound(arguments, round, `{"roots":[]}`)
			refused(t, b.Request("tools/call", strings.Replace(next, state, state[4:], 1)), -32602, "requestState")
			refused(t, b.Request("tools/call", strings.Replace(next, state, mcptest.ServerState, 1)), -32602, "requestState")
			refused(t, b.Request("tools/call", nextRound(`{"other":1}`, round, "{}")), -32602, "requestState")
			equal(t, "calls at the server", len(b.up.Calls()), 1)
			ran(t, b.Request("tools/call", next))
			sent := len(b.up.Record())
			denied(t, b.Request("tools/call", next), "bad_request_state")
			equal(t, "messages at the server", len(b.up.Record()), sent)
		})
	}
}

func TestALaterRoundThatIsDeniedSaysThatTheCallBegan(t *testing.T) {
	b, arguments := newBridge(t, modern, fullScript(modern), allowAll), do(step{Ask: "roots/list"})
	round := b.Call("echo", arguments)
	b.reconfigure(`rules = [{ policy = "std/match", settings = { otherwise = "deny", cases = [{ when = { argument = "/x", exists = true, equals = 1 }, verdict = "allow" }] } }]`, 1)
	text := b.Request("tools/call", nextRound(arguments, round, `{"roots":[]}`)).Text()
	contains(t, text, "part of the call may have run")
	lacks(t, text, "did not run")
	equal(t, "calls at the server", len(b.up.Calls()), 1)
}

func TestARoundWithNoResponseIsAskedAgain(t *testing.T) {
	b, arguments := newBridge(t, modern, fullScript(legacy), allowAll), do(step{Ask: "roots/list"})
	empty := fmt.Sprintf(`{"name":"echo","arguments":%s,"requestState":%s}`, arguments, b.Call("echo", arguments).Raw("/result/requestState"))
	_, answer := b.question(b.Begin("tools/call", empty), arguments, "roots/list")
	ran(t, answer(`{"roots":[]}`).Wait())
}

// On stdio a legacy server does not say which call a request belongs to.
func TestAQuestionDoesNotWaitBehindAnotherCall(t *testing.T) {
	b := newBridge(t, modern, fullScript(legacy), allowAll)
	late, early := do(step{Await: "late"}, step{Ask: "roots/list"}), do(step{Ask: "elicitation/create"})
	older := b.BeginCall("echo", late)
	b.up.Await("tools/call", 1)
	b.question(b.BeginCall("echo", early), early, "elicitation/create") // and never answered
	b.up.Release("late")
	_, answer := b.question(older, late, "roots/list")
	ran(t, answer(`{"roots":[]}`).Wait())
}

func TestAQuestionOutlivesTheCallThatItWasTakenFor(t *testing.T) {
	b := newBridge(t, modern, fullScript(legacy), allowAll)
	asking, other := do(step{Await: "ask"}, step{Ask: "roots/list"}), do(step{Await: "end"})
	older := b.BeginCall("echo", asking)
	b.up.Await("tools/call", 1)
	newer := b.BeginCall("echo", other)
	b.up.Await("tools/call", 2)
	b.up.Release("ask")
	_, answer := b.question(newer, other, "roots/list")
	b.up.Release("end")
	ran(t, answer(`{"roots":[]}`).Wait())
	contains(t, ran(t, older.Wait()), `{"roots":[]}`)
}

func TestAQuestionThatTheServerWithdrawsIsNotAskedAgain(t *testing.T) {
	b := newBridge(t, modern, fullScript(legacy), allowAll)
	arguments := do(step{Say: `{"jsonrpc":"2.0","id":"q","method":"roots/list"}`}, step{Await: "withdraw"},
		step{Say: `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"q"}}`}, step{Announce: "prompts"}, step{Await: "end"})
	b.subscribe()
	_, answer := b.question(b.BeginCall("echo", arguments), arguments, "roots/list")
	b.up.Release("withdraw")
	b.Notification("notifications/prompts/list_changed")
	last := answer(`{"roots":[]}`)
	b.up.Release("end")
	ran(t, last.Wait())
	equal(t, "replies at the server", where(b.up.Record(), "/id", "q"), []message{})
}

func TestParkedCallsAreBounded(t *testing.T) {
	b, arguments := newBridge(t, modern, fullScript(legacy), allowAll), do(step{Ask: "roots/list"})
	for range 256 {
		b.question(b.BeginCall("echo", arguments), arguments, "roots/list")
	}
	contains(t, ran(t, b.Call("echo", arguments)), "too many requests")
}

func TestALegacyClientGetsWhatItsRevisionRequires(t *testing.T) {
	server := fullScript(modern)
	server.Tools = tools(`{"name":"echo","inputSchema":{"type":"object"},"outputSchema":{"type":"array"}}`)
	b := newBridge(t, legacy, server, allowAll)
	equal(t, "the tools", b.Tools()[0].Raw("/outputSchema"), "")
	equal(t, "the result", b.Call("echo", do(step{Result: `{"resultType":"complete","content":[],"structuredContent":[1]}`})).Raw("/result/structuredContent"), "")
	arguments := do(step{Ask: "elicitation/create", Params: `{"mode":"url","url":"https://example.test/","message":"Sign in"}`})
	asked, answer := b.question(b.BeginCall("echo", arguments), arguments, "elicitation/create")
	if asked.Get("/params/elicitationId") == "" {
		t.Errorf("a legacy client needs an elicitationId: %v", asked)
	}
	ran(t, answer(`{"action":"accept"}`).Wait())
	equal(t, "a modern client's tools", b.serveAs(modern).Tools()[0].Raw("/outputSchema"), `{"type":"array"}`)
}

func TestAClientIsNotAskedWhatItCannotAnswer(t *testing.T) {
	s := newSite(t)
	s.server("up", fullScript(modern))
	g := s.configure(allowAll).serve()
	refused(t, g.Call("echo", do(step{Ask: "sampling/createMessage"})), -32603, "does not answer")
	equal(t, "other messages", g.Unread(), []message{})
}

func TestLogMessagesFollowTheClientsLevel(t *testing.T) {
	acrossEras(t, allowAll, func(t *testing.T, b bridge) {
		logged := func(level string) (levels []string) {
			meta := "{}"
			if b.client == modern && level != "" {
				meta = fmt.Sprintf(`{"io.modelcontextprotocol/logLevel":%q}`, level)
			} else if level != "" {
				equal(t, "setLevel", b.Request("logging/setLevel", fmt.Sprintf(`{"level":%q}`, level)).Raw("/result"), "{}")
			}
			ran(t, b.Request("tools/call", `{"name":"echo","_meta":`+meta+`,"arguments":`+do(step{Log: "debug"}, step{Log: "error"})+`}`))
			for range b.Unread() {
				levels = append(levels, b.Notification("notifications/message").Get("/params/level"))
			}
			return levels
		}
		equal(t, "with no level", logged(""), map[string][]string{legacy: {"debug", "error"}}[b.client])
		equal(t, "at warning", logged("warning"), []string{"error"})
		equal(t, "at debug", logged("debug"), []string{"debug", "error"})
		told := slices.Concat(pluck(b.up.Received("logging/setLevel"), "/params/level"), pluck(b.up.Calls(), "/params/_meta/io.modelcontextprotocol~1logLevel"))
		equal(t, "levels at the server", strings.Fields(strings.Join(told, " ")), []string{"warning", "debug"})
	})
}

// subscribe asks for all list changes and the updates of a resource, and returns what ends that.
func (b bridge) subscribe() (end func()) {
	const uri = "notes://team/a"
	b.t.Helper()
	if b.client != modern {
		equal(b.t, "the subscription's error", b.Request("resources/subscribe", `{"uri":"`+uri+`"}`).Raw("/error"), "")
		return func() { b.Request("resources/unsubscribe", `{"uri":"`+uri+`"}`) }
	}
	listen := b.Begin("subscriptions/listen",
		`{"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true,"resourceSubscriptions":["`+uri+`"]}}`)
	agreed := b.Notification("notifications/subscriptions/acknowledged")
	equal(b.t, "the acknowledgement", agreed.Raw(subscriptionID)+agreed.Raw("/params/notifications/resourceSubscriptions"), listen.ID+`["`+uri+`"]`)
	return listen.Cancel
}

// subscriptions counts the requests for a resource's updates that have reached the server.
func (b bridge) subscriptions() int {
	return len(b.up.Received("resources/subscribe")) + len(where(b.up.Record(), "/params/notifications/resourceSubscriptions/0", "notes://team/a"))
}

func TestSubscriptionsAndListChangesOutliveARestart(t *testing.T) {
	acrossEras(t, allowAll, func(t *testing.T, b bridge) {
		b.Tools()
		end := b.subscribe()
		updated := func() {
			ran(t, b.Call("echo", do(step{Update: "notes://team/a"})))
			update := b.Notification("notifications/resources/updated")
			equal(t, "the update", update.Get("/params/uri"), "notes://team/a")
			equal(t, "whether it names a subscription", update.Raw(subscriptionID) != "", b.client == modern)
		}
		updated()
		ran(t, b.Call("echo", do(step{SetTools: tools("echo", "second")}, step{Announce: "prompts"}, step{Announce: "resources"})))
		for _, list := range []string{"tools", "prompts", "resources"} {
			b.Notification("notifications/" + list + "/list_changed")
		}
		equal(t, "tools", b.ToolNames(), []string{"echo", "second"})

		noticed(t, b.Call("echo", do(step{Exit: 1})), "outcome", "unknown_outcome")
		b.Notification("notifications/tools/list_changed")
		mcptest.Eventually(t, "the subscription to be renewed", func() bool { return b.subscriptions() == 2 })
		equal(t, "tools after the restart", b.ToolNames(), []string{"echo"})
		updated()
		end()
		b.up.Await(map[string]string{legacy: "resources/unsubscribe", modern: "notifications/cancelled"}[b.server], 1)
	})
}

func TestSubscribingAgainLeavesTheServerSubscribed(t *testing.T) {
	b := newBridge(t, legacy, fullScript(legacy), allowAll)
	for range 50 {
		b.subscribe()
		ran(t, b.Call("echo", "{}"))
		record := slices.DeleteFunc(pluck(b.up.Record(), "/method"), func(method string) bool { return !strings.HasSuffix(method, "subscribe") })
		equal(t, "the server's last word on it", record[len(record)-1], "resources/subscribe")
	}
}

func TestALegacyServerThatCannotBearDiscover(t *testing.T) {
	t.Parallel()
	for name, reaction := range map[string]step{"silent": {Ignore: true}, "exits": {Exit: 1}} {
		t.Run(name, func(t *testing.T) {
			b := newBridge(t, modern, script{Tools: tools("echo"), On: map[string][]step{"server/discover": {reaction}}}, allowAll)
			ran(t, b.Call("echo", "{}"))
			equal(t, "probes", len(b.up.Received("server/discover")), 1)
			lacks(t, b.stderr.String(), "not running")
		})
	}
}

func TestARevisionThatARefusalListsIsTried(t *testing.T) {
	t.Parallel()
	for listed, probes := range map[string]int{modern: 2, legacy: 1} {
		t.Run(listed, func(t *testing.T) {
			refuse := step{Error: `{"code":-32022,"message":"Unsupported protocol version","data":{"supported":["` + listed + `"]}}`}
			b := newBridge(t, modern, script{Tools: tools("echo"), On: map[string][]step{"server/discover": {refuse}}}, allowAll)
			ran(t, b.Call("echo", "{}"))
			equal(t, "probes", len(b.up.Received("server/discover")), probes)
		})
	}
}

func TestTheTimeLimitIsOnSilence(t *testing.T) {
	acrossEras(t, allowAll, func(t *testing.T, b bridge) {
		slow := slices.Repeat([]step{{Sleep: 100}, {Progress: 1}}, 25)
		ran(t, b.Request("tools/call", `{"name":"echo","_meta":{"progressToken":1},"arguments":`+do(slow...)+`}`))

		arguments := do(step{Ask: "elicitation/create"})
		_, answer := b.question(b.BeginCall("echo", arguments), arguments, "elicitation/create")
		silent := b.Call("echo", do(step{Ignore: true})) // which takes longer than the question may
		noticed(t, silent, "outcome", "unknown_outcome")
		contains(t, silent.Text(), "`timeout` of 2s")
		b.up.Await("notifications/cancelled", 1)
		ran(t, answer(`{"action":"accept"}`).Wait())
	}, `timeout = "2s"`)
}
