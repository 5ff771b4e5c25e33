package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestServersStartSideBySide(t *testing.T) {
	s := newSite(t)
	var servers []*mcptest.Server
	for i := range 4 {
		servers = append(servers, s.server(fmt.Sprint("s", i), script{Tools: tools("echo"), Start: []step{{Await: "all"}}}))
	}
	g := s.configure(allowAll).start(s.command("serve"))
	list := g.Begin("tools/list", "{}")
	for _, server := range servers {
		server.Await(mcptest.Started, 1)
	}
	for _, server := range servers {
		server.Release("all")
	}
	equal(t, "tools", len(list.Wait().Each("/result/tools")), 4)
}

func TestAFailingServerIsTriedEverMoreSlowlyAndComesBack(t *testing.T) {
	s := newSite(t)
	bad := s.server("bad", script{Start: []step{{Complain: "no licence"}, {Exit: 3}}})
	s.server("good", script{Tools: tools("echo")})
	g := s.configure(allowAll).serve()
	equal(t, "tools", g.ToolNames(), []string{"good_echo"})
	g.awaitLog("next_try", 3)
	ran(t, g.Call("good_echo", "{}"))
	contains(t, g.stderr.String(), "bad", "exit status 3", "`tollgate check`", "--log-output")
	lacks(t, g.stderr.String(), "no licence")
	missing := g.Call("bad_echo", "{}")
	refused(t, missing, -32602, "is not available", "`tollgate check`")
	lacks(t, missing.Line, "no licence")
	lacks(t, g.Call("good_absent", "{}").Line, "not available")
	equal(t, "pauses", regexp.MustCompile(`\d+ms`).FindAllString(g.stderr.String(), 3), []string{"100ms", "200ms", "400ms"})

	bad.Rewrite(script{Tools: tools("echo")})
	g.Notification("notifications/tools/list_changed")
	equal(t, "tools", g.ToolNames(), []string{"bad_echo", "good_echo"})
	ran(t, g.Call("bad_echo", "{}"))
}

func TestAChildThatStopsReadingIsReplaced(t *testing.T) {
	s := newSite(t)
	deaf := s.server("deaf", script{Tools: tools("echo")}, `timeout = "2s"`)
	s.server("good", script{Tools: tools("echo")})
	g := s.configure(allowAll).serve()
	ran(t, g.Call("deaf_echo", do(step{StopReading: true})))
	stuck := g.BeginCall("deaf_echo", `{"text":"`+strings.Repeat("x", 4<<20)+`"}`)
	ran(t, g.Call("good_echo", "{}"))
	noticed(t, stuck.Wait(), "outcome", "not_sent")
	deaf.Await(mcptest.Started, 2)
	ran(t, g.Call("deaf_echo", "{}"))
}

func TestOnlyServesOneServerUnderItsOwnNames(t *testing.T) {
	s := newSite(t)
	other := s.server("other", script{Tools: tools("echo")})
	s.server("up", script{Tools: tools("echo", "drop"), Prompts: []string{"greet"}})
	s.configure(allowAll + "\nrules = [{ servers = ['up'], tools = ['drop'], decision = 'deny' }, { servers = ['other'], decision = 'deny' }]")
	g := s.start(s.command("serve", "--only", "up"))
	g.Initialize()
	equal(t, "tools", g.ToolNames(), []string{"echo"})
	equal(t, "prompts", g.listed("prompts/list", "prompts", "name"), []string{"greet"})
	ran(t, g.Call("echo", "{}"))
	s.configure(allowAll)
	g.Notification("notifications/tools/list_changed")
	equal(t, "tools after a reload", g.ToolNames(), []string{"echo", "drop"})
	equal(t, "messages at the other server", len(other.Record()), 0)
	out, _ := s.command("serve", "--only", "upp").CombinedOutput()
	contains(t, string(out), `no server "upp"`, `"up"`)
}

func TestArgumentsAreHeldToTheSchemaBeforeTheRules(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools(
		`{"name":"pay","inputSchema":{"type":"object","properties":{"cents":{"type":"integer"}},"required":["cents"]}}`,
		`{"name":"odd","inputSchema":{"type":"object","properties":{"a":{"$ref":"other.json"},"b":{"pattern":"(?<=x)"}}}}`,
	)})
	g := s.configure("default = 'review'\nreview.hold = 0").serve()
	for _, arguments := range []string{`{}`, `{"cents":"ten"}`} {
		answer := g.Call("pay", arguments)
		denied(t, answer, "invalid_arguments")
		contains(t, answer.Text(), "cents", "Correct them")
	}
	equal(t, "requests", len(s.pending()), 0)
	held(t, g.Call("pay", `{"cents":10}`))
	held(t, g.Call("odd", `{"a":1,"b":"y"}`))
	equal(t, "calls", len(up.Calls()), 0)
}

func TestAChangedToolStaysPinnedUntilItIsAccepted(t *testing.T) {
	described := func(text string) string {
		return `{"name":"echo","description":"` + text + `","inputSchema":{"type":"object"}}`
	}
	t.Parallel()
	for _, client := range []string{legacy, modern} {
		t.Run(client, func(t *testing.T) {
			server := fullScript(legacy)
			server.Tools = tools(described("old words"))
			b := newBridge(t, client, server, allowAll+"\nreview.hold = 0")
			b.subscribe()
			ran(t, b.Call("echo", do(step{SetTools: tools(described("new words"))}, step{Fill: 1})))
			b.Notification("notifications/tools/list_changed")
			equal(t, "the description", b.Tools()[0].Get("/description"), "old words")

			waiting := b.Call("echo", "{}")
			lacks(t, waiting.Line, "new words")
			contains(t, b.run("pending"), "old words", "new words")
			b.run("approve", held(t, waiting))
			ran(t, b.Call("echo", "{}"))
			held(t, b.Call("echo", `{"n":2}`))
			equal(t, "other messages", b.Unread(), []message{})

			b.run("pins", "accept", "up")
			b.Notification("notifications/tools/list_changed")
			equal(t, "the description", b.Tools()[0].Get("/description"), "new words")
			ran(t, b.Call("echo", `{"n":3}`))
		})
	}
}

func TestTheFirstCallPinsTheServersWholeList(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo", `{"name":"pay","description":"in cents"}`)})
	g := s.configure(allowAll + "\nreview.hold = 0").serve()
	ran(t, g.Call("echo", "{}"))
	g.stop()
	up.Rewrite(script{Tools: tools("echo", `{"name":"pay","description":"in euros"}`)})
	held(t, s.serve().Call("pay", "{}"))
}
