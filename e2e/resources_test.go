package e2e

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const libraryRules = `
	review.hold = 0
	rules = [
		{ name = "open", tools = ["echo"], prompts = ["greet", "deploy"], resources = ["notes://team/*"], decision = "allow" },
		{ name = "secrets", resources = ["notes://team/secret*", "notes://team/a/private"], decision = "deny" },
		{ name = "ask first", prompts = ["deploy"], resources = ["notes://team/pay"], decision = "review" },
	]`

func library(revision string) script {
	return script{
		Revision: revision, Tools: tools("echo"), Prompts: []string{"greet", "deploy", "internal"},
		Resources: []string{"notes://team/a", "notes://team/secret", "notes://team/pay", "notes://other/a"},
		Templates: []string{"notes://team/{name}", "notes://team/secret/{name}", "notes://other/{name}"},
	}
}

func (g *gateway) fetch(uri string) message {
	return g.Request("resources/read", fmt.Sprintf(`{"uri":%q}`, uri))
}

func (g *gateway) listed(method, plural, key string) []string {
	return pluck(g.Request(method, "{}").Each("/result/"+plural), "/"+key)
}

func (g *gateway) complete(kind, key, name string) message {
	return g.Request("completion/complete", fmt.Sprintf(`{"ref":{"type":"ref/%s",%q:%q},"argument":{"name":"name","value":"a"}}`, kind, key, name))
}

// stopped expects the gateway's notice in an error, as resources and prompts get it, and returns its id.
func stopped(t *testing.T, m message, field, want string) string {
	t.Helper()
	refused(t, m, 403)
	equal(t, "the notice's "+field, m.Get("/error/data/tollgate~1decision/"+field), want)
	return m.Get("/error/data/tollgate~1decision/id")
}

func TestWhatTheRulesDenyIsNeitherListedNorReached(t *testing.T) {
	t.Parallel()
	for client, notFound := range map[string]int{legacy: -32002, modern: -32602} {
		t.Run(client, func(t *testing.T) {
			b := newBridge(t, client, library(legacy), libraryRules)
			equal(t, "prompts", b.listed("prompts/list", "prompts", "name"), []string{"greet", "deploy"})
			equal(t, "resources", b.listed("resources/list", "resources", "uri"), []string{"notes://team/a", "notes://team/pay"})
			equal(t, "templates", b.listed("resources/templates/list", "resourceTemplates", "uriTemplate"), []string{"notes://team/{name}"})
			for _, uri := range []string{
				"notes://team/secret", "NOTES://Team/secret", "notes://team/%73ecret", "notes://team/a/../secret", "notes://team/a/%2e%2e/secret",
				"notes://team//secret", "notes://me:hunter2@team/secret?hunter2#b", "notes://team/a/private/", "notes://team/a/private/.",
				"notes://other/a", "notes://team@other/a",
			} {
				refused(t, b.fetch(uri), notFound, "not found")
			}
			refused(t, b.fetch("notes://team/a/..%2Fsecret"), -32602, "servers differ")
			refused(t, b.Request("prompts/get", `{"name":"internal"}`), -32602, "Unknown prompt")
			refused(t, b.complete("prompt", "name", "internal"), -32602, "Unknown prompt")
			refused(t, b.complete("resource", "uri", "notes://team/secret/{name}"), -32602, "Unknown template")
			if client == modern {
				listen := b.Begin("subscriptions/listen", `{"notifications":{"resourceSubscriptions":["notes://team/secret"]}}`)
				equal(t, "what was agreed", b.Notification("notifications/subscriptions/acknowledged").Raw("/params/notifications"), "{}")
				listen.Cancel()
			} else {
				refused(t, b.Request("resources/subscribe", `{"uri":"notes://team/secret"}`), notFound)
			}
			lacks(t, strings.Join(pluck(b.up.Record(), "/method"), " "), "read", "get", "complete", "subscribe")
			equal(t, "denials in the log", len(where(b.events("decision"), "/verdict", "deny")), 16)
			lacks(t, b.run("audit", "log", "--json"), "hunter2")
			equal(t, "what is sent", b.fetch("notes://team/x/../b?v=1#top").Get("/result/contents/0/uri"), "notes://team/b?v=1")
		})
	}
}

func TestResourcesAndPromptsAreReviewedAndAudited(t *testing.T) {
	b := newBridge(t, legacy, library(legacy), libraryRules)
	for method, params := range map[string]string{"resources/read": `{"uri":"notes://team/pay"}`, "prompts/get": `{"name":"deploy","arguments":{"to":"prod"}}`} {
		id := stopped(t, b.Request(method, params), "verdict", "review")
		equal(t, "requests at the server", len(b.up.Received(method)), 0)
		b.run("approve", id)
		equal(t, "the error", b.Request(method, params).Raw("/error"), "")
		stopped(t, b.Request(method, params), "verdict", "review")
		equal(t, "what the server got", pluck(b.up.Received(method), "/params"), []string{params})
	}
	for kind, name := range map[string]string{"resource": "notes://team/pay", "prompt": "deploy"} {
		events := where(where(b.events("decision"), "/kind", kind), "/tool", name)
		equal(t, "verdicts on the "+kind, pluck(events, "/verdict"), []string{"review", "allow", "review"})
	}
}

func TestAnApprovalIsForOneQuery(t *testing.T) {
	b := newBridge(t, legacy, library(legacy), libraryRules)
	b.run("approve", stopped(t, b.fetch("notes://team/pay?who=me"), "verdict", "review"))
	stopped(t, b.fetch("notes://team/pay?who=all"), "verdict", "review")
	contains(t, b.run("pending"), "who=all")
}

func TestUpdatesAreOnlyOfWhatMayBeRead(t *testing.T) {
	acrossEras(t, libraryRules, func(t *testing.T, b bridge) {
		b.subscribe()
		ran(t, b.Call("echo", do(step{Update: "notes://team/a/private"}, step{Update: "notes://team/a/public"})))
		equal(t, "the first update", b.Notification("notifications/resources/updated").Get("/params/uri"), "notes://team/a/public")

		b.configure(`rules = [{ tools = ["echo"], prompts = ["*"], decision = "allow" }]`)
		mcptest.Eventually(t, "the new rules", func() bool { return b.listed("resources/list", "resources", "uri") == nil })
		ran(t, b.Call("echo", do(step{Update: "notes://team/a"})))
		equal(t, "updates under the new rules", pluck(where(b.Unread(), "/method", "notifications/resources/updated"), "/params"), nil)
	})
}

func TestFileURIsDoNotReachTollgatesOwnFiles(t *testing.T) {
	b := newBridge(t, legacy, script{Templates: []string{"file:///{path}"}}, allowAll)
	dir := (&url.URL{Path: "/" + strings.TrimPrefix(filepath.ToSlash(b.dir), "/")}).EscapedPath()
	for _, uri := range []string{
		"file://" + dir + "/tollgate.toml", "FILE://localhost" + dir + "/x/../%74ollgate.toml?v=1", "file:" + dir + "//state/key",
	} {
		stopped(t, b.fetch(uri), "code", "protected_path")
		stopped(t, b.Request("resources/subscribe", fmt.Sprintf(`{"uri":%q}`, uri)), "code", "protected_path")
	}
	equal(t, "reads", len(b.up.Received("resources/read")), 0)
	equal(t, "another file", b.fetch("file://"+dir+"/notes.txt").Raw("/error"), "")
}

func TestResourcesPromptsAndCompletionsAreScreened(t *testing.T) {
	s := newSite(t)
	s.addGuests()
	s.server("up", fullScript(legacy))
	g := s.configure(allowAll + "\nrules = [{ name = 'withhold', policy = './guests.wasm#script', on = ['result'] }]").serve()
	for _, answer := range []message{g.fetch("notes://team/a"), g.Request("prompts/get", `{"name":"greet"}`), g.complete("prompt", "name", "greet")} {
		stopped(t, answer, "rule", "withhold")
		contains(t, answer.Get("/error/message"), "withheld")
	}
	equal(t, "screenings", len(s.events("screen")), 3)
}

func TestSeveralServersEachGetTheirOwn(t *testing.T) {
	s := newSite(t)
	a := s.server("a", script{Prompts: []string{"greet"}, Resources: []string{"both://x", "a://listed"}, Templates: []string{"docs://{name}"}})
	b := s.server("b", script{Revision: modern, Prompts: []string{"greet"}, Resources: []string{"both://x"}, Templates: []string{"docs://b/{name}"}})
	g := s.configure(allowAll).serve()
	contains(t, g.complete("resource", "uri", "docs://b/{name}").Get("/result/completion/values/0"), `"uri":"docs://b/{name}"`) // before any list
	contains(t, g.complete("prompt", "name", "b_greet").Get("/result/completion/values/0"), `"name":"greet"`)
	equal(t, "completions at b", len(b.Received("completion/complete")), 2)
	equal(t, "prompts", g.listed("prompts/list", "prompts", "name"), []string{"a_greet", "b_greet"})
	equal(t, "resources", g.listed("resources/list", "resources", "uri"), []string{"both://x", "a://listed"})
	g.Request("prompts/get", `{"name":"a_greet"}`)
	equal(t, "prompts at a", pluck(a.Received("prompts/get"), "/params/name"), []string{"greet"})
	for _, uri := range []string{"both://x", "a://unlisted", "docs://c", "docs://b/c"} {
		g.fetch(uri)
	}
	equal(t, "reads at a", pluck(a.Received("resources/read"), "/params/uri"), []string{"both://x", "a://unlisted", "docs://c"})
	equal(t, "reads at b", pluck(b.Received("resources/read"), "/params/uri"), []string{"docs://b/c"})
	refused(t, g.fetch("nobody://x"), -32002)
}

func TestCheckAndEvalKnowResourcesAndPrompts(t *testing.T) {
	s := newSite(t)
	up := s.server("up", library(modern))
	s.configure(libraryRules)
	contains(t, strings.Join(strings.Fields(s.run("check")), " "),
		"3 prompts", "deploy listed open; ask first", "internal hidden", "notes://team/secret hidden open; secrets", "notes://team/{name} listed")
	for _, c := range []struct{ kind, name, verdict string }{
		{"prompt", "greet", "allow"}, {"prompt", "deploy", "review"}, {"prompt", "internal", "deny"},
		{"resource", "notes://team/unlisted", "allow"}, {"resource", "notes://TEAM/x/../pay", "review"}, {"resource", "notes://team/%73ecret", "deny"},
	} {
		out, _ := s.command("eval", "--json", "--kind", c.kind, "up", c.name).Output() // a denial exits with 1
		equal(t, "the verdict on "+c.name, mcptest.Parse(string(out)).Get("/verdict"), c.verdict)
	}
	lacks(t, strings.Join(pluck(up.Record(), "/method"), " "), "read", "get")
	out, _ := s.configure(`rules = [{ prompts = ["gret"], decision = "allow" }, { tools = ["deploy"], decision = "allow" }]`).command("check").Output()
	contains(t, string(out), `matches no prompt`, `"greet"`, "it fits a prompt")
}
