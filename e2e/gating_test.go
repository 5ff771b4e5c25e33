package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// gated starts a gateway whose calls are tagged by the diff in their arguments.
func gated(t *testing.T, byDefault string, rules ...string) *gateway {
	t.Helper()
	g, _ := simple(t, fmt.Sprintf("default = '%s'\nreview.hold = '0s'\nrules = [%s]", byDefault, strings.Join(append(rules,
		`{ name = "changes", policy = "std/changes", settings = { argument = "/diff", match = "allow" } }`), ",\n")))
	return g
}

const (
	addition = `{"diff":[{"op":"add","path":"/a","value":1}]}`
	removal  = `{"diff":[{"op":"remove","path":"/a"}]}`
	dropping = `{"diff":[{"op":"remove","path":"/index"}]}`
)

func decisionJSON(m message, field string) string {
	return m.Raw("/result/_meta/tollgate~1decision/" + field)
}

func TestOnlyRulesThatShareATriggerAreConsulted(t *testing.T) {
	g := gated(t, "deny",
		`{ name = "allow", triggers = ["destructive", "reindex"], decision = "allow" }`,
		`{ name = "first review", triggers = ["reindex", "migration"], decision = "review" }`,
		`{ name = "second review", triggers = ["reindex"], decision = "review" }`,
		`{ name = "deny", triggers = ["migration"], decision = "deny", reason = "no migrations" }`,
		`{ name = "another action", tools = ["other"], triggers = ["destructive"], decision = "deny" }`)
	ran(t, g.Call("echo", addition))
	ran(t, g.Call("echo", removal))
	answer := g.Call("echo", dropping)
	noticed(t, answer, "rule", "first review")
	equal(t, "the tokens", decisionJSON(answer, "tokens"), `["destructive","reindex"]`)
	noticed(t, g.Call("echo", `{"diff":[{"op":"remove","path":"/_meta/migrations/1"}]}`), "reason", "no migrations")
}

func TestTheFailSafeDecidesTheTokensThatNoRuleCovers(t *testing.T) {
	t.Parallel()
	for byDefault, want := range map[string]string{"deny": "deny", "review": "review", "allow": ""} {
		t.Run(byDefault, func(t *testing.T) {
			g := gated(t, byDefault, `{ triggers = ["destructive"], decision = "allow" }`, `{ triggers = ["reindex"], decision = "allow", mode = "monitor" }`)
			ran(t, g.Call("echo", addition))
			answer := g.Call("echo", dropping)
			if want == "" {
				ran(t, answer)
				return
			}
			equal(t, "the decision", []string{answer.Decision("verdict"), answer.Decision("rule"), answer.Decision("code"), decisionJSON(answer, "uncovered_tokens")},
				[]string{want, "default", "no_policy_match", `["reindex"]`})
			contains(t, answer.Text(), "no rule covers", "reindex")
			lacks(t, g.run("audit", "log", "--json"), "reindex")
		})
	}
}

func TestAMissingOrEmptyRequiredFieldAsksForReviewAndNeverOutranksADenial(t *testing.T) {
	g := gated(t, "deny",
		`{ name = "fields", triggers = ["destructive", "reindex"], policy = "std/require", settings = { arguments = ["/attached_fields/backup"], otherwise = "review" } }`,
		`{ name = "no", triggers = ["reindex"], decision = "deny" }`)
	for _, fields := range []string{`{}`, `{"backup":""}`, `{"backup":" \u200b"}`, `{"backup":null}`} {
		answer := g.Call("echo", with(removal, "attached_fields", fields))
		held(t, answer)
		contains(t, answer.Text(), "/attached_fields/backup")
		equal(t, "the fallback", decisionJSON(answer, "fallback"), `{"kind":"block"}`)
	}
	ran(t, g.Call("echo", with(removal, "attached_fields", `{"backup":"b-17"}`)))
	noticed(t, g.Call("echo", dropping), "rule", "no")
}

func TestAMissingFieldMeetsTheTermsOfTheApprovalRule(t *testing.T) {
	g := gated(t, "deny",
		`{ name = "fields", triggers = ["destructive"], policy = "std/require", settings = { arguments = ["/why"], otherwise = "review" } }`,
		`{ name = "approval", triggers = ["destructive"], decision = "review", review = { ttl = "5m" }, fallback = "keep_current_state" }`)
	answer := g.Call("echo", removal)
	equal(t, "the fallback", decisionJSON(answer, "fallback"), `{"kind":"keep_current_state"}`)
	equal(t, "the terms", pluck(g.pending()[0].Each("/demands"), "/ttl"), []string{"15m0s", "5m0s"})
	contains(t, g.run("pending"), "destructive", "keep_current_state")
}

func TestTheFiveFallbacksReachTheAgent(t *testing.T) {
	fallbacks := []struct{ toml, json, text string }{
		{`"block"`, `{"kind":"block"}`, "do nothing"},
		{`{ kind = "pick_alternative", action = "archive" }`, `{"kind":"pick_alternative","action":"archive"}`, `"archive"`},
		{`"lowest_risk_alternative"`, `{"kind":"lowest_risk_alternative"}`, "least risky"},
		{`{ kind = "keep_current_state" }`, `{"kind":"keep_current_state"}`, "as pending"},
		{`{ kind = "delegate_to", policy_path = "ops/db" }`, `{"kind":"delegate_to","policy_path":"ops/db"}`, `"ops/db"`},
	}
	var names []string
	config := "review.hold = '0s'\n"
	for i, f := range fallbacks {
		for _, verdict := range []string{"review", "deny"} {
			names = append(names, fmt.Sprint(verdict, i))
			config += fmt.Sprintf("[[rules]]\ntools = ['%s%d']\ntriggers = ['any']\ndecision = '%[1]s'\nfallback = %[3]s\n", verdict, i, f.toml)
		}
	}
	s := newSite(t)
	up := s.server("up", script{Tools: tools(names...)})
	g := s.configure(config + "[[rules]]\ndecision = 'allow'\ntokens = ['any']").serve()
	for i, f := range fallbacks {
		waiting := g.Call(fmt.Sprint("review", i), "{}")
		for _, answer := range []message{waiting, g.resume(held(t, waiting)), g.Call(fmt.Sprint("deny", i), "{}")} {
			equal(t, "the fallback", decisionJSON(answer, "fallback"), f.json)
			contains(t, answer.Text(), f.text)
		}
	}
	equal(t, "calls, since a fallback is only advice", len(up.Calls()), 0)
}

// The guest follows the steps in the tool's definition, and then denies.
func TestAPolicyGivesAFallbackOrFailsOnAnUnknownOne(t *testing.T) {
	s := newSite(t)
	s.addGuests()
	s.server("up", script{Tools: tools(
		`{"name":"good","steps":[["out","/fallback",5,"keep_current_state"]]}`, `{"name":"bad","steps":[["out","/fallback",5,"go ahead"]]}`)})
	g := s.configure(`rules = [{ policy = "./guests.wasm#script" }]`).serve()
	equal(t, "the fallback", decisionJSON(g.Call("good", "{}"), "fallback"), `{"kind":"keep_current_state"}`)
	bad := g.Call("bad", "{}")
	denied(t, bad, "bad_abi_use")
	equal(t, "the fallback", decisionJSON(bad, "fallback"), "")
}

func TestAChangeIsGatedByItsPreview(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("commit", "compare")}, `tools.commit.preview = { tool = "compare", arguments = { steps = { from = "/shown" } } }`)
	g := s.configure(`review.hold = "0s"
		rules = [
			{ tools = ["compare"], decision = "allow" },
			{ tools = ["commit"], policy = "std/changes", settings = { input = "/preview/structuredContent/diff", match = "allow" } },
			{ triggers = ["destructive"], decision = "review", fallback = "keep_current_state" },
			{ name = "budget", tools = ["commit"], decision = "deny", limit = { max = 2, window = "1h" } },
		]`).serve()
	commit := func(diff string) message {
		return g.Call("commit", strings.Replace(do(step{Result: `{"content":[],"structuredContent":` + diff + `}`}), `"steps"`, `"shown"`, 1))
	}
	denied(t, commit(dropping), "no_policy_match")
	denied(t, commit(`{}`), "policy")
	ran(t, commit(addition))
	id := held(t, commit(removal))
	equal(t, "the fallback on asking again", g.resume(id).Decision("fallback/kind"), "keep_current_state")
	g.run("approve", id)
	ran(t, g.resume(id))
	before := len(up.Calls())
	denied(t, commit(addition), "over_limit")
	equal(t, "commits, and previews past the limit", []int{len(where(up.Calls(), "/params/name", "commit")), len(up.Calls()) - before}, []int{2, 0})
}

func TestRESTDecidesWithGivenTokensAndCallsWithNone(t *testing.T) {
	_, up, ana, bot := withAPI(t, `rules = [{ tools = ['echo'], triggers = ['safe'], decision = 'allow' }, { triggers = ['risky'], decision = 'review' }]
	`)
	equal(t, "the verdict", bot.post(200, "/decide", `{"tool":"echo","tokens":["safe"]}`).Get("/verdict"), "allow")
	equal(t, "the uncovered", bot.post(200, "/decide", `{"tool":"echo","tokens":["safe","odd"]}`).Raw("/uncovered_tokens"), `["odd"]`)
	equal(t, "the fallback", ana.post(200, "/explain", `{"server":"up","tool":"echo","tokens":["risky"]}`).Get("/fallback/kind"), "block")
	bot.post(400, "/decide", `{"tool":"echo","tokens":"safe"}`)
	bot.post(400, "/call", `{"tool":"echo","tokens":["safe"]}`)
	bot.post(403, "/call", `{"tool":"echo"}`)
	equal(t, "calls", len(up.Calls()), 0)
}
