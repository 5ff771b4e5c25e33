package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const recording = "replay.keep = '1h'\n"

// replayUnder replays under the site's config with each old text replaced by the new one after it.
func (s *site) replayUnder(oldNew ...string) message {
	s.t.Helper()
	s.write("next.toml", strings.NewReplacer(oldNew...).Replace(s.read("tollgate.toml")))
	return mcptest.Parse(s.run("audit", "replay", s.path("next.toml"), "--json"))
}

// tallied is a report's unchanged, changed and undecided calls, and then what those that are undecided lack.
func tallied(report message) string {
	parts := []string{report.Raw("/unchanged"), report.Raw("/changed"), report.Raw("/undecided")}
	for _, unknown := range report.Each("/unknowns") {
		parts = append(parts, unknown.Raw("/missing"))
	}
	return strings.Join(parts, " ")
}

// savedCasesPass saves each decision of the log as a case, and runs those.
func (s *site) savedCasesPass() {
	s.t.Helper()
	for _, id := range pluck(s.events("decision"), "/call") {
		s.run("audit", "replay", "save", id, s.path("calls_test.toml"))
	}
	test := exec.Command(s.binary, "test", s.path("calls_test.toml"))
	test.Env = s.command().Env
	if out, err := test.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s\n%s", err, out, s.read("calls_test.toml"))
	}
}

func TestReplayUsesTheFactsOfTheTimeAndGuessesNone(t *testing.T) {
	s := newSite(t)
	s.write("project/a.txt", "")
	s.write("outside/b.txt", "")
	s.link("project/link", s.path("outside"))
	up := s.server("up", script{Tools: tools("echo")})
	g := s.configure(recording + `rules = [{ policy = "std/paths", settings = { arguments = ["/path"], roots = ['$DIR/project'], match = "allow" } }, ]`).serve()
	ran(t, g.Call("echo", with(pathArgument(s.path("project/a.txt")), "other", `"/elsewhere"`)))
	denied(t, g.Call("echo", pathArgument(s.path("project/link/b.txt"))), "policy")
	g.stop()
	check(t, os.Remove(s.path("project/link"))) // today's disk would allow the second call

	equal(t, "the same rules", tallied(s.replayUnder()), "2 0 0")
	equal(t, "a milder rule", pluck(s.replayUnder(`match =`, `otherwise = "review", match =`).Each("/changes"), "/now/verdict"), []string{"review"})
	equal(t, "a root that is reached by the link", tallied(s.replayUnder("/project'", "/outside'")), `0 1 1 ["fact:path"]`)
	equal(t, "another argument", tallied(s.replayUnder(`["/path"]`, `["/other"]`)), `1 0 1 ["fact:path"]`)
	equal(t, "another argument, and a denial", tallied(s.replayUnder(`["/path"]`, `["/other"]`, "}, ]", "}, { decision = 'deny' }]")), "1 1 0")
	equal(t, "servers started, and calls run", []int{len(up.Received("initialize")), len(up.Calls())}, []int{1, 1})
	s.savedCasesPass()
}

func TestReplayKeepsUnchangedLimitsAndMarksAndLeavesOthersUndecided(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("pay", "browse", "send")})
	g := s.configure(recording + `default = "allow"
		rules = [
			{ name = "budget", tools = ["pay"], decision = "deny", limit = { max = 10, sum = "/n", window = "1h" } },
			{ name = "taint", tools = ["browse"], decision = "allow", tokens = ["untrusted"], lasts = "1h" },
			{ name = "no leaks", tools = ["send"], triggers = ["untrusted"], decision = "deny" },
		]`).serve()
	ran(t, g.Call("pay", `{"n":6}`))
	denied(t, g.Call("pay", `{"n":6}`), "over_limit")
	ran(t, g.Call("send", `{}`))
	ran(t, g.Call("browse", `{}`))
	denied(t, g.Call("send", `{}`), "rule")
	g.stop()

	equal(t, "the same rules", tallied(s.replayUnder()), "5 0 0")
	equal(t, "review for deny", tallied(s.replayUnder(`"deny"`, `"review"`)), "3 2 0")
	equal(t, "a higher limit", tallied(s.replayUnder("max = 10", "max = 20")), `3 0 2 ["limit:budget"] ["limit:budget"]`)
	equal(t, "a limit that one call passes", tallied(s.replayUnder("max = 10", "max = 5")), "4 1 0")
	equal(t, "shorter marks", tallied(s.replayUnder(`lasts = "1h"`, `lasts = "1s"`)), `3 0 2 ["token:untrusted"] ["token:untrusted"]`)
	s.savedCasesPass()
}

func TestReplayHasThePreviewAndCountsAHeldCallOnce(t *testing.T) {
	s := newSite(t)
	s.write("files/plan", "one row changes")
	s.addGuests()
	s.server("up", script{Tools: tools(`{"name":"apply","steps":[["get","/preview/content"]]}`)}, `prefix = ""
		tools.apply.preview = { server = "files", tool = "read_file", arguments = { path = { from = "/plan" } } }
		[servers.files]
		sandbox = "files"`)
	g := s.configure(recording + "rules = [{ tools = ['read_file'], decision = 'allow' }, " + reviewApply + "]").serve()
	waiting := g.BeginCall("apply", plan)
	g.run("approve", g.awaitHeld(1))
	ran(t, waiting.Wait())
	g.stop()

	const readsPreview = `{ tools = ["apply"], policy = "std/changes", settings = { input = "/preview/diff", match = "allow" } }`
	equal(t, "the call and its two previews", tallied(s.replayUnder()), "3 0 0")
	equal(t, "a policy that reads the preview", pluck(s.replayUnder(reviewApply, readsPreview).Each("/changes"), "/now/verdict"), []string{"deny"})
	equal(t, "another preview", tallied(s.replayUnder(reviewApply, readsPreview, `"/plan"`, `"/draft"`)), `2 0 1 ["preview"]`)
}

func TestReplayHasResourcesPromptsAndTheCallersScopes(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo"), Prompts: []string{"greet"}, Resources: []string{"note://a"}})
	g := s.configure(recording + `principals.local.scopes = ["use", "epochs:enter"]
		rules = [{ decision = "allow", require_scopes = ["use"] }, { prompts = ["nothing"], decision = "deny" }]`).serve()
	ran(t, g.Call("epoch_list", `{}`))
	g.Request("resources/read", `{"uri":"note://a"}`)
	g.Request("prompts/get", `{"name":"greet"}`)
	ran(t, g.Call("echo", `{"text":"it's \"x\"\n\ud800 ${HOME} '''"}`))
	g.stop()
	equal(t, "without the scope", pluck(s.replayUnder(`.scopes = ["use"`, `.scopes = ["other"`).Each("/changes"), "/now/code"),
		[]string{"missing_scope", "missing_scope", "missing_scope", "missing_scope"})
	equal(t, "without prompts", pluck(s.replayUnder(`"nothing"`, `"*"`).Each("/changes"), "/kind"), []string{"prompt"})
	equal(t, "without the server", tallied(s.replayUnder("servers.up", "servers.down")), "1 3 0")
	s.savedCasesPass()
}

func TestACallTooLargeToRecordRunsAndIsUndecided(t *testing.T) {
	g, _ := simple(t, recording+"default = 'allow'")
	ran(t, g.Call("echo", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`))
	g.stop()
	equal(t, "the report", tallied(g.replayUnder()), `0 0 1 ["arguments"]`)
}
