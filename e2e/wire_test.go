package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const reviewAll = `
	review.hold = "0s"
	rules = [{ name = "ask first", decision = "review", reason = "It costs money." }]`

func TestResultsAndErrorsPassAsSent(t *testing.T) {
	g, _ := simple(t, allowAll)
	for _, result := range []string{
		`{"content":[],"structuredContent":{"n":9007199254740993,"f":1.10,"e":1E400,"z":-0},"x-new":null,"_meta":{"a":"\u00e9\/<"}}`,
		`{"isError":true, "content":[{"type":"text","text":"cut \ud83d"}]}`,
	} {
		equal(t, "the result", g.Call("echo", do(step{Result: result})).Raw("/result"), result)
	}
	const failure = `{"code":-32001,"message":"busy","data":{"retry":9007199254740993},"x-new":1}`
	equal(t, "the error", g.Call("echo", do(step{Error: failure})).Raw("/error"), failure)
	g.stop()
	equal(t, "outcomes", pluck(g.events("outcome"), "/outcome"), []string{"executed", "failed", "failed"})
}

func TestIDsComeBackAsWritten(t *testing.T) {
	g, up := simple(t, allowAll)
	call := func(id, arguments string) {
		g.Send(`{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"echo","arguments":` + arguments + `}}`)
	}
	for _, id := range []string{`0`, `-1`, `9007199254740993`, `""`, `"\u0041"`} {
		call(id, "{}")
		ran(t, g.Take("/id", id))
	}
	call("1", do(step{Await: "go"}))
	call("1", "{}")
	refused(t, g.Take("/id", "1"), -32600, "still running")
	up.Release("go")
	contains(t, ran(t, g.Take("/id", "1")), "await")
}

func TestNoticesSayWhatHappenedAndWhatToDo(t *testing.T) {
	s := newSite(t)
	s.addGuests()
	up := s.server("up", script{Tools: tools("pay", "read", "other")})
	g := s.configure(`
		review.hold = "0s"
		rules = [
			{ name = "ask first", tools = ["pay"], decision = "review", reason = "It costs money." },
			{ name = "stay inside", tools = ["read"], policy = "std/paths", settings = { arguments = ["/path"], roots = ['$DIR/proj'], match = "allow" } },
			{ name = "always passes", tools = ["other"], policy = "./guests.wasm#early", settings = { any = "" } },
		]`).serve()

	waiting := g.Call("pay", "{}")
	id := held(t, waiting)
	equal(t, "rule and reason", []string{waiting.Decision("rule"), waiting.Decision("reason")}, []string{"ask first", "It costs money."})
	contains(t, waiting.Text(), "pending", id, "It costs money", "repeat the call")

	outside := g.Call("read", pathArgument(s.path("other")))
	denied(t, outside, "policy")
	contains(t, outside.Text(), "did not run", `"stay inside"`, "Do not repeat")

	passed := g.Call("other", "{}")
	denied(t, passed, "no_policy_match")

	events := s.events("decision")
	equal(t, "verdicts", pluck(events, "/verdict"), []string{"review", "deny", "deny"})
	equal(t, "ids", []string{events[0].Get("/request"), events[1].Get("/call"), events[2].Get("/call")}, []string{id, outside.Decision("id"), passed.Decision("id")})
	equal(t, "calls", len(up.Calls()), 0)
}

func TestHiddenToolsAreLikeUnknownOnes(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("open", "reviewed", "forbidden", "unruled", "scoped")})
	g := s.configure(`rules = [
		{ tools = ["open", "forbidden"], decision = "allow" },
		{ tools = ["reviewed"], decision = "review" },
		{ tools = ["forbidden"], decision = "deny" },
		{ tools = ["scoped"], decision = "allow", require_scopes = ["admin"] },
	]`).serve()
	equal(t, "tools", g.ToolNames(), []string{"open", "reviewed", "tollgate_resume"})
	unknown := g.Call("absent", "{}")
	refused(t, unknown, -32602)
	for _, name := range []string{"forbidden", "unruled", "scoped", "OPEN"} {
		equal(t, "the error", g.Call(name, "{}").Raw("/error"), strings.Replace(unknown.Raw("/error"), "absent", name, 1))
	}
	equal(t, "logged codes", pluck(s.events("decision"), "/code"), []string{"unknown_tool", "hidden_tool", "hidden_tool", "hidden_tool", "unknown_tool"})
	equal(t, "calls", len(up.Calls()), 0)
}

func TestWhatMakesACallIdentical(t *testing.T) {
	g, _ := simple(t, reviewAll)
	id := held(t, g.Call("echo", `{"to":"é/","n":10,"list":[{"a":1,"b":2},3]}`))
	for _, same := range []string{
		`{"list":[{"b":2,"a":1},3],"n":10,"to":"é/"}`,
		`{ "to" : "é/" ,	"n" : 10 , "list" : [ {"a":1,"b":2} , 3 ] }`,
		`{"\u0074o":"\u00e9\/","n":10,"list":[{"a":1,"b":2},3]}`,
	} {
		equal(t, same, held(t, g.Call("echo", same)), id)
	}
	seen := map[string]bool{id: true}
	for _, different := range []string{
		`{"to":"é/","n":10.0,"list":[{"a":1,"b":2},3]}`,
		`{"to":"é/","n":1e1,"list":[{"a":1,"b":2},3]}`,
		`{"to":"é/","n":"10","list":[{"a":1,"b":2},3]}`,
		`{"to":"e\u0301/","n":10,"list":[{"a":1,"b":2},3]}`,
		`{"to":"é/","n":10,"list":[3,{"a":1,"b":2}]}`,
		`{"to":"é/","n":10,"list":[{"a":1,"b":2},3],"more":null}`,
	} {
		seen[held(t, g.Call("echo", different))] = true
	}
	equal(t, "requests", []int{len(seen), len(g.pending())}, []int{7, 7})
}

func TestANumberKeepsItsDigitsEverywhere(t *testing.T) {
	const arguments = `{"n":9007199254740993}`
	g, up := simple(t, `
		review.hold = "0s"
		rules = [{ decision = "review", projection = { plugin = "std/pick", settings = { keep = ["/n"] } } }]`)
	id := held(t, g.Call("echo", arguments))
	contains(t, g.run("pending"), "9007199254740993")
	equal(t, "the request", g.pending()[0].Raw("/arguments"), arguments)
	g.run("approve", id)
	contains(t, ran(t, g.Call("echo", arguments)), arguments)
	equal(t, "the upstream's call", pluck(up.Calls(), "/params/arguments"), []string{arguments})
	equal(t, "what the plugin read, in the log", pluck(g.events("decision"), "/projections/0/value"), []string{arguments, arguments})
}

func TestAMessageWithTwoReadingsIsRefused(t *testing.T) {
	g, up := simple(t, allowAll)
	const call = `"method":"tools/call","params":{"name":"echo"}`
	deep := strings.Repeat("[", 513) + strings.Repeat("]", 513)
	cases := []struct {
		line, id string
		code     int
		cause    string
	}{
		{`{"id":1,"method":"tools/call","params":{"name":"echo","Name":"other"}}`, "1", -32602, "only by case"},
		{`{"id":1,"method":"tools/call","params":{"name":"echo","arguments":{},"argumentſ":{"a":1}}}`, "1", -32602, "only by case"},
		{`{"id":1,"method":"tools/call","params":{"name":"echo","arguments":{"path":"a","path":"b"}}}`, "1", -32600, "twice"},
		{`{"id":1,"method":"tools/call","params":{"name":"echo","arguments":{"x":[{"path":"a","p\u0061th":"b"}]}}}`, "1", -32600, "twice"},
		{`{"id":1,"Method":"ping",` + call + `}`, "1", -32600, "only by case"},
		{`{"id":1,"method":"ping",` + call + `}`, "1", -32600, "twice"},
		{`{"id":1,"method":"tools/call","params":{"name":"echo","arguments":"{}"}}`, "1", -32602, "must be an object"},
		{`{"id":1,"method":"tools/call","params":["echo"]}`, "1", -32602, "name"},
		{`{"id":1,"method":"tools/call","params":{"name":"echo","arguments":{"a":"` + "\xff" + `"}}}`, "1", -32600, "UTF-8"},
		{`{"id":1,"method":"tools/call","params":{"name":"echo","arguments":{"a":` + deep + `}}}`, "1", -32600, "512 levels"},
		{`[{"jsonrpc":"2.0","id":1,` + call + `}]`, "null", -32600, "no batch"},
		{`{"id":null,` + call + `}`, "null", -32600, "an id"},
		{`{"id":1,` + call + `}{"id":2,` + call + `}`, "null", -32700, "nothing ran"},
		{`hello`, "null", -32700, "nothing ran"},
	}
	for _, c := range cases {
		g.Send(c.line)
		refused(t, g.Take("/id", c.id), c.code, c.cause)
	}
	g.Send(`{"jsonrpc":"2.0",` + call + `}`) // with no id
	ran(t, g.Call("echo", `{"last":true}`))
	equal(t, "calls", pluck(up.Calls(), "/params/arguments"), []string{`{"last":true}`})
	equal(t, "logged refusals", len(where(g.events("decision"), "/code", "malformed")), len(cases)+1)
}

func TestKeysThatDifferByCase(t *testing.T) {
	s := newSite(t)
	s.addGuests()
	up := s.server("up", script{Tools: tools("judged",
		`{"name":"declared","inputSchema":{"properties":{"task":{},"edits":{"items":{"properties":{"file":{}}}}}}}`)})
	g := s.configure(allowAll + `
		rules = [{ tools = ["judged"], policy = "./guests.wasm#prefix", settings = { root = "/proj/" } }]`).serve()
	for _, arguments := range []string{`{"task":1,"Task":2}`, `{"TASK":1}`, `{"tas\u212a":1}`, `{"edits":[{"file":1},{"FILE":2}]}`} {
		denied(t, g.Call("declared", arguments), "ambiguous_key")
	}
	for _, arguments := range []string{`{"path":"/proj/a","Path":"/b"}`, `{"PATH":"/b"}`} {
		denied(t, g.Call("judged", arguments), "ambiguous_key")
	}
	const proxies = `{"path":"/proj/a","http_proxy":"a","HTTP_PROXY":"b"}`
	ran(t, g.Call("declared", proxies))
	ran(t, g.Call("judged", proxies))
	equal(t, "calls", pluck(up.Calls(), "/params/arguments"), []string{proxies, proxies})
}

func TestTheUpstreamGetsTheJudgedBytesInTheGatewaysEnvelope(t *testing.T) {
	g, up := simple(t, allowAll)
	const envelope = 3 // the message, its params and the arguments
	for i, arguments := range []string{
		`{ "z" : 1.50, "a":"\u0041\/", "cut":"\ud83d" }`,
		`{"a":` + strings.Repeat("[", 512-envelope) + strings.Repeat("]", 512-envelope) + `}`,
	} {
		ran(t, g.Request("tools/call", `{"extra":"unjudged","arguments":`+arguments+`,"name":"\u0065cho"}`))
		equal(t, "params", up.Calls()[i].Raw("/params"), fmt.Sprintf(`{"name":"echo","arguments":%s}`, arguments))
	}
	// Some servers end a line at a carriage return, and would find a second request between two.
	ran(t, g.Call("echo", "{\"a\":\r{\"id\":9,\"method\":\"tools/call\"}\r}"))
	lacks(t, up.Calls()[2].Line, "\r")
}
