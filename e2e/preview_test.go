package e2e

import (
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// previewed starts a gateway at which "apply" needs a person, and its preview reads the file that it names.
func previewed(t *testing.T, hold, rules string) (*gateway, *mcptest.Server) {
	t.Helper()
	s := newSite(t)
	s.write("files/plan", "one row changes")
	s.addGuests()
	up := s.server("up", script{Tools: tools(`{"name":"apply","steps":[["get","/preview/content"]]}`)}, `prefix = ""
		tools.apply.preview = { server = "files", tool = "read_file", arguments = { path = { from = "/plan" } } }
		[servers.files]
		sandbox = "files"`)
	return s.configure("review.hold = '" + hold + "'\nrules = [{ tools = ['read_file'], decision = 'allow' }, " + rules + "]").serve(), up
}

const (
	reviewApply = `{ tools = ["apply"], decision = "review" }`
	plan        = `{"plan":"plan"}`
)

func (s *site) previews() int { return len(where(s.events("decision"), "/tool", "read_file")) }

func TestG9AnApprovalIsVoidOnceItsPreviewHasChanged(t *testing.T) {
	g, up := previewed(t, "0s", reviewApply)
	pending := g.Call("apply", plan)
	id := held(t, pending)
	lacks(t, pending.Line, "one row")
	contains(t, g.run("pending"), "one row changes")
	g.run("approve", id)

	g.write("files/plan", "all rows change")
	next := held(t, g.Call("apply", plan))
	noticed(t, g.resume(id), "verdict", "deny")
	equal(t, "calls", len(up.Calls()), 0)
	contains(t, g.run("pending"), "all rows change")
	g.run("approve", next)
	ran(t, g.resume(next))
}

func TestAPreviewRunsOnlyToOpenARequestAndToSpendIt(t *testing.T) {
	g, up := previewed(t, "10m", reviewApply)
	call := g.BeginCall("apply", with(do(step{Await: "go"}), "plan", `"plan"`))
	id := g.awaitHeld(1)
	g.run("approve", id)
	up.Await("tools/call", 1)
	g.write("files/plan", "nothing is left to do")
	latecomer := g.BeginCall("apply", with(do(step{Await: "go"}), "plan", `"plan"`))
	mcptest.Eventually(t, "the latecomer to join", func() bool { return len(where(g.events("decision"), "/code", "joined")) == 1 })
	up.Release("go")
	equal(t, "the shared outcome", ran(t, latecomer.Wait()), ran(t, call.Wait()))
	ran(t, g.resume(id))
	equal(t, "previews and calls", []int{g.previews(), len(up.Calls())}, []int{2, 1})
}

// The guest follows the steps in the tool's definition, and then denies.
func TestAPolicyVotesOnThePreviewOnceNoOtherRuleDenies(t *testing.T) {
	g, up := previewed(t, "0s", `{ name = "reader", tools = ["apply"], policy = "./guests.wasm#script" },
		{ name = "no force", tools = ["apply"], policy = "std/match", settings = { otherwise = "pass", cases = [{ when = { argument = "/force", exists = true }, verdict = "deny" }] } }`)
	noticed(t, g.Call("apply", with(plan, "force", "true")), "rule", "no force")
	contains(t, g.run("eval", "up", "apply", plan), "preview was not run", "awaits_preview")
	equal(t, "previews", g.previews(), 0)
	answer := g.Call("apply", plan)
	denied(t, answer, "policy")
	noticed(t, answer, "rule", "reader")
	equal(t, "previews and calls", []int{g.previews(), len(up.Calls())}, []int{1, 0})
}

func TestAnythingButAGoodPreviewDenies(t *testing.T) {
	for name, c := range map[string]struct{ rules, arguments string }{
		"it fails":          {reviewApply, `{"plan":"missing"}`},
		"it lacks a value":  {reviewApply, `{}`},
		"it is denied":      {reviewApply + `, { tools = ["read_file"], decision = "deny" }`, plan},
		"it needs a person": {`{ decision = "review" }`, plan},
	} {
		t.Run(name, func(t *testing.T) {
			g, up := previewed(t, "10m", c.rules)
			denied(t, g.Call("apply", c.arguments), "preview_failed")
			equal(t, "requests and calls", []int{len(g.pending()), len(up.Calls())}, []int{0, 0})
		})
	}
}

func TestAToolMayPreviewItself(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("edit")}, `tools.edit.preview = { tool = "edit", arguments = { path = { from = "/path" }, dryRun = true } }`)
	g := s.configure(`review.hold = "0s"
		[[rules]]
		policy = "std/match"
		settings = { otherwise = "review", cases = [{ when = { argument = "/dryRun", exists = true, equals = true }, verdict = "allow" }] }`).serve()
	g.run("check")
	g.run("approve", held(t, g.Call("edit", `{"path":"a"}`)))
	ran(t, g.Call("edit", `{"path":"a"}`))
	const dry = `{"dryRun":true,"path":"a"}`
	equal(t, "calls", pluck(up.Calls(), "/params/arguments"), []string{dry, dry, `{"path":"a"}`})
}

func TestCheckHoldsVaryAndPreviewUpToTheTools(t *testing.T) {
	s := newSite(t)
	const schema = `"inputSchema":{"type":"object","properties":{"path":{"type":"string"},"n":{"type":"integer"}},"required":["path"]}}`
	up := s.server("up", script{Tools: tools(`{"name":"edit",`+schema, `{"name":"diff",`+schema)}, strings.Join([]string{
		`tools.edti.vary = { "/path" = "a" }`,
		`tools.edit.vary = { "/n" = "1", "/trace" = "a" }`,
		`tools.edit.preview = { tool = "diff", arguments = { file = { from = "/pth" } } }`,
		`tools.diff.preview = { tool = "dif" }`,
	}, "\n"))
	contains(t, s.configure(reviewAll).attempt("", 1, "check"), `no tool "edti"`, "has the type integer", "no argument /trace",
		"no argument /file", "no argument /pth", `requires the argument "path"`, `never allow "diff"`, `no tool "dif"`)
	equal(t, "calls", len(up.Calls()), 0)
}
