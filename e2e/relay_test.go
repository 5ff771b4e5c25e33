package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const allowAll = `default = "allow"`

func TestListedNamesAreValidStableAndReachTheirTool(t *testing.T) {
	s := newSite(t)
	long := strings.Repeat("n", 62)
	names := []string{"plain", "a.b", "a/b", "a_b", "naïve tool", long + "1", long + "2"}
	up := s.server("first", script{Tools: tools(names...)})
	other := s.server("second", script{Tools: tools("plain")})
	g := s.configure(allowAll).serve()

	listed := g.ToolNames()
	equal(t, "tools", len(listed), len(names)+1)
	equal(t, "plain names", []string{listed[0], listed[3], listed[7]}, []string{"first_plain", "first_a_b", "second_plain"})
	for _, name := range listed {
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(name) {
			t.Errorf("a model's API would refuse the name %q", name)
		}
		ran(t, g.Call(name, "{}"))
	}
	equal(t, "calls to the first", pluck(up.Calls(), "/params/name"), names)
	equal(t, "calls to the second", pluck(other.Calls(), "/params/name"), []string{"plain"})
	g.stop()
	equal(t, "names after a restart", s.serve().ToolNames(), listed)
}

func TestDefinitionsPassUnchanged(t *testing.T) {
	s := newSite(t)
	const rest = `,"title":"\u00e9 <&>","inputSchema":{"type":"object","additionalProperties":false,"$defs":{"n":{"maximum":9007199254740993}},` +
		`"definitions":{"m":{"minimum":1.0}},"properties":{"n":{"$ref":"#/$defs/n"},"m":{"$ref":"#/definitions/m"}}},` +
		`"annotations":{"readOnlyHint":true,"x-own":null},"_meta":{"a/b":[]},"x-future":{"name":"inner"}}`
	s.server("up", script{Tools: tools(`{"name":"rich"` + rest)}, `prefix = "p"`)
	equal(t, "the listed tool", pluck(s.configure(allowAll).serve().Tools(), ""), []string{`{"name":"p_rich"` + rest})
}

func TestPaging(t *testing.T) {
	var names []string
	for i := range 700 {
		names = append(names, fmt.Sprint("tool", i))
	}
	t.Run("700 tools in pages of 50", func(t *testing.T) {
		s := newSite(t)
		up := s.server("up", script{Tools: tools(names...), PageSize: 50})
		equal(t, "tools", s.configure(allowAll).serve().ToolNames(), names)
		equal(t, "pages", len(up.Received("tools/list")), 14)
	})
	for _, cursor := range []string{"", "again"} {
		t.Run(fmt.Sprintf("always the cursor %q", cursor), func(t *testing.T) {
			s := newSite(t)
			s.server("up", script{Tools: tools(names[:3]...), StuckCursor: &cursor})
			g := s.configure(allowAll).serve()
			equal(t, "tools", g.ToolNames(), names[:3])
			g.awaitLog("cursor that does not advance", 1)
		})
	}
}

func TestListChanges(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo", "old")})
	g := s.configure(allowAll + `
		review.hold = "0s"
		rules = [{ tools = ["new"], decision = "review" }, { tools = ["worse"], decision = "deny" }]`).serve()
	equal(t, "tools", g.ToolNames(), []string{"echo", "old", "tollgate_resume"})

	ran(t, g.Call("echo", do(step{SetTools: tools("echo", "new", "worse")})))
	refused(t, g.Call("old", "{}"), -32602)
	held(t, g.Call("new", "{}"))
	refused(t, g.Call("worse", "{}"), -32602)
	g.Notification("notifications/tools/list_changed")
	equal(t, "tools", g.ToolNames(), []string{"echo", "new", "tollgate_resume"})
	equal(t, "calls", len(up.Calls()), 1)
}

func TestBrokenUpstreamsAreNamedAndTheRestWork(t *testing.T) {
	s := newSite(t)
	s.server("good", script{Tools: tools("echo")})
	s.server("crashing", script{Start: []step{{Complain: "no API key"}, {Exit: 3}}})
	g := s.configure(allowAll + "\n[servers.missing]\ncommand = './no-such-program'").serve("--log-output")
	equal(t, "tools", g.ToolNames(), []string{"good_echo"})
	ran(t, g.Call("good_echo", "{}"))
	refused(t, g.Call("missing_echo", "{}"), -32602)
	for _, cause := range []string{`server=missing.*no-such-program`, `server=crashing.*exit status 3.*no API key`} {
		mcptest.Eventually(t, cause, func() bool { return regexp.MustCompile(cause).MatchString(g.stderr.String()) })
	}
}

func TestASilentUpstreamHoldsUpNoOther(t *testing.T) {
	s := newSite(t)
	s.server("silent", script{Silent: true})
	s.server("good", script{Tools: tools("echo")})
	g := s.start(s.configure(allowAll).command("serve"))
	list := g.Begin("tools/list", "{}")
	ran(t, g.Call("good_echo", "{}"))
	g.Initialize()
	equal(t, "tools", pluck(list.Wait().Each("/result/tools"), "/name"), []string{"good_echo"})
	g.awaitLog(`has not answered the handshake yet, so its tools are missing" server=silent`, 1)
	lacks(t, g.stderr.String(), "no answer came") // so all this did not wait for the gateway to give up on it
}

func TestProgressArrivesInOrderUnderTheClientsToken(t *testing.T) {
	g, _ := simple(t, allowAll)
	var want []string
	for i := range 200 {
		want = append(want, fmt.Sprint(i+1))
	}
	tokens := []string{`7`, `"7"`, `9007199254740993`, `"\u00e9"`}
	var calls []mcptest.Pending
	for _, token := range tokens {
		calls = append(calls, g.Begin("tools/call", fmt.Sprintf(`{"name":"echo","arguments":%s,"_meta":{"progressToken":%s,"trace":"t"}}`, do(step{Progress: len(want)}), token)))
	}
	for i, call := range calls {
		contains(t, ran(t, call.Wait()), `"trace":"t"`)
		own := slices.DeleteFunc(g.Unread(), func(m message) bool { return m.Raw("/params/progressToken") != tokens[i] })
		equal(t, "progress before the result under "+tokens[i], pluck(own, "/params/progress"), want)
	}
	ran(t, g.Call("echo", do(step{Progress: 3})))
	equal(t, "notifications, after a call that asked for none", len(g.Unread()), len(tokens)*len(want))
}

func TestCancellationReachesOnlyTheOwner(t *testing.T) {
	s := newSite(t)
	owner, other := s.server("owner", script{Tools: tools("echo")}), s.server("other", script{Tools: tools("echo")})
	g := s.configure(allowAll).serve()
	slow := do(step{Await: "go"})
	sibling, elsewhere := g.BeginCall("owner_echo", slow), g.BeginCall("other_echo", slow)
	owner.Await("tools/call", 1)
	other.Await("tools/call", 1)
	doomed := g.BeginCall("owner_echo", slow)
	known := owner.Await("tools/call", 2).Raw("/id")

	g.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"` + sibling.ID + `"}}`) // a string is another id
	doomed.Cancel()
	owner.Await("notifications/cancelled", 1) // while all three still run
	owner.Release("go")
	other.Release("go")
	ran(t, sibling.Wait())
	ran(t, elsewhere.Wait())
	g.stop()
	equal(t, "cancels at the owner", pluck(owner.Received("notifications/cancelled"), "/params/requestId"), []string{known})
	equal(t, "cancels at the other", len(other.Received("notifications/cancelled")), 0)
	equal(t, "answers to the cancelled call", len(g.Unread()), 0)
	equal(t, "unknown outcomes", len(where(s.events("outcome"), "/outcome", "unknown_outcome")), 1)
}

func TestRequestsFromAnUpstreamAreAnswered(t *testing.T) {
	g, up := simple(t, allowAll)
	equal(t, "the reply to ping", mcptest.Parse(ran(t, g.Call("echo", do(step{Ask: "ping"})))).Raw("/result"), "{}")
	for _, method := range []string{"roots/list", "elicitation/create", "sampling/createMessage"} {
		refused(t, mcptest.Parse(ran(t, g.Call("echo", do(step{Ask: method})))), -32601, method)
	}
	equal(t, "announced capabilities", up.Await("initialize", 1).Raw("/params/capabilities"), "{}")
}

func TestLargeMessagesArriveWhole(t *testing.T) {
	g, _ := simple(t, allowAll)
	for _, size := range []int{100_000, 10_000_000} {
		arguments := `{"text":"` + strings.Repeat("0123456789", size/10) + `"}`
		equal(t, "there and back", ran(t, g.Call("echo", arguments)), `{"name":"echo","arguments":`+arguments+`}`)
	}
}

func TestAMessageOverTheLimitFailsAlone(t *testing.T) {
	const limit = 64 << 20
	g, up := simple(t, allowAll)
	bystander := g.BeginCall("echo", do(step{Await: "go"}))

	g.Send(`{"method":"tools/call","params":{"name":"echo","arguments":{"text":"` + strings.Repeat("x", limit) + `"}},"jsonrpc":"2.0","id":1}`)
	refused(t, g.Take("/id", "1"), -32600, "64 MiB")

	answer := g.Call("echo", do(step{Fill: limit}))
	noticed(t, answer, "outcome", "unknown_outcome")
	contains(t, answer.Text(), "64 MiB")

	up.Release("go")
	ran(t, bystander.Wait())
	ran(t, g.Call("echo", "{}"))
	equal(t, "calls", len(up.Calls()), 3)
	equal(t, "starts", len(up.Received(mcptest.Started)), 1)
}

func TestAServerThatDiesMidCallIsNotSentItAgain(t *testing.T) {
	g, up := simple(t, allowAll)
	answer := g.Call("echo", do(step{Exit: 7}))
	id := noticed(t, answer, "outcome", "unknown_outcome")
	contains(t, answer.Text(), "outcome is unknown", "may have run")
	equal(t, "the logged outcome", pluck(where(g.events("outcome"), "/call", id), "/outcome"), []string{"unknown_outcome"})

	mcptest.Eventually(t, "the server to be back", func() bool {
		if answer = g.Call("echo", `{"after":true}`); answer.Decision("verdict") != "" {
			noticed(t, answer, "outcome", "not_sent")
		}
		return answer.Decision("verdict") == ""
	})
	ran(t, answer)
	equal(t, "calls", pluck(up.Calls(), "/params/arguments"), []string{do(step{Exit: 7}), `{"after":true}`})
	g.awaitLog("exit status 7", 1)
}

func TestCallsRunSideBySide(t *testing.T) {
	g, up := simple(t, allowAll)
	var calls []mcptest.Pending
	for i := range 64 {
		calls = append(calls, g.BeginCall("echo", fmt.Sprintf(`{"n":%d,"steps":[{"await":"go"}]}`, i)))
	}
	up.Await("tools/call", len(calls)) // none has been answered
	equal(t, "ping", g.Request("ping", "{}").Raw("/result"), "{}")
	up.Release("go")
	for i, call := range calls {
		contains(t, ran(t, call.Wait()), fmt.Sprintf(`{"n":%d,`, i))
	}
}
