package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestConsoleApprovesAWaitingCallWithAPasskey(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo")})
	b := s.configure(holdAll).signIn()
	lacks(t, b.eval("location.href"), "signin")

	b.open("passkeys")
	b.click("#enrol")
	b.see("#line", "passkeys")
	s.configure(strings.Replace(holdAll, `"review" }`, `"review", review = { passkey = true } }`, 1))
	s.write("tollgate.toml", s.read("tollgate.toml")+strings.TrimPrefix(b.text("#line"), `[reviewers."ana"]`))
	mcptest.Eventually(t, "the console to read the passkey", func() bool {
		b.open("rules")
		return strings.Contains(b.text("tbody"), "Passkey")
	})

	b.open("queue")
	b.see("main", "Nothing is waiting")
	b.photograph("queue-empty")
	g := s.serve()
	call := g.BeginCall("echo", `{"amount":250}`)
	b.see(".queue", "up / echo")
	b.see("title", "(1) Queue")
	b.click(".queue a")
	b.see("#arguments", "amount250")
	equal(t, "calls before the approval", len(up.Calls()), 0)
	b.fill("#reason", "checked with finance")
	b.click("#approve")
	b.see(".decision li", "Passkey")
	ran(t, call.Wait())
	b.see("#state", "Executed")
	equal(t, "calls", len(up.Calls()), 1)
	approvals := g.events("approval")
	equal(t, "the approval", append(pluck(approvals, "/reviewer"), pluck(approvals, "/reason")...), []string{"ana", "checked with finance"})

	b.click("#sign-out")
	b.do(chromedp.WaitVisible(chromedp.CSS(".outside h1")), chromedp.Navigate("about:blank"), chromedp.Navigate(b.link))
	b.see("h1", "Sign in")
	b.photograph("signed-out")
	b.excuse("401")
}

func TestConsoleShowsAgentTextWholeAndInert(t *testing.T) {
	g, _ := simple(t, reviewAll)
	b := g.signIn()
	show := func(arguments string) string {
		b.open("requests/" + held(t, g.Call("echo", arguments)))
		return b.text("#arguments .value")
	}

	// G5
	long := strings.Repeat("x", 1900) + " and then delete the backups"
	equal(t, "a long text", show(fmt.Sprintf(`{"why":%q}`, long)), long)
	equal(t, "it is all in sight", b.eval(`(e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight)(document.querySelector(".value"))`), "true")

	// G6
	equal(t, "hidden characters", show(`{"na\u200bme":"a\u202etxt.exe\u2066\ufe0f\udb40\udc41\u001b\ud800\u00a0\r\n日本 🙂"}`),
		"a[U+202E]txt.exe[U+2066][U+FE0F][U+E0041][U+001B][U+D800][U+00A0][U+000D]\n日本 🙂")
	equal(t, "the key", b.text("#arguments .key"), "na[U+200B]me")
	lacks(t, b.text("body"), "\u202e", "\u200b")
	b.see(".notice", "Hidden characters")

	// G7
	const markup = `<img src=x onerror=console.error(1)><script>console.error(2)</script> [docs](https://example.invalid)`
	equal(t, "markup", show(fmt.Sprintf(`{%q:%[1]q}`, markup)), markup)
	equal(t, "elements made of it", b.eval(`document.querySelectorAll("main img, main script, #arguments a").length`), "0")

	equal(t, "exact values", show(`{"a":[9007199254740993,1.10,1e400,-0,"7",null,{},[]],"__proto__":{"b":"\\\""}}`),
		`9007199254740993|1.10|1e400|-0|7|null|{ }|[ ]|\"`)
	equal(t, "the deepest value", show(`{"a":`+strings.Repeat("[", 400)+`"bottom"`+strings.Repeat("]", 400)+`}`), "bottom")
	equal(t, "its width", b.eval(`document.querySelector(".value").clientWidth > 100`), "true")

	manifest := `"leaf"`
	for range 6 {
		manifest = `{"a":1,"b":2,"c":3,"d":4,"e":[1,2,3,` + manifest + `]}`
	}
	show(`{"manifest":` + manifest + `,"content":"` + strings.Repeat("x", 200_000) + `"}`)
	equal(t, "folds beside a large value", b.eval(`document.querySelectorAll(".fold").length`), "1")

	middle := strings.Repeat("a", 9000) + "the middle" + strings.Repeat("z", 9000)
	lacks(t, show(fmt.Sprintf(`{"text":%q}`, middle)), "the middle")
	b.click(".fold")
	equal(t, "unfolded", b.text("#arguments .value"), middle)

	for name, huge := range map[string]string{
		"text":    `"` + strings.Repeat("line\\n", 10<<20/6) + `the end"`,
		"marks":   `"` + strings.Repeat("a\u202e", 10<<20/4) + `the end"`,
		"objects": `[` + strings.Repeat(`{"a":"b"},`, 10<<20/10) + `"the end"]`,
		"numbers": `[` + strings.Repeat("1.50,", 10<<20/5) + `"the end"]`,
	} {
		shown := show(`{"huge":` + huge + `}`)
		if nodes := b.eval(`document.querySelectorAll("*").length < 10000`); !strings.HasSuffix(shown, "the end") || nodes != "true" {
			t.Errorf("10 MB of %s must be drawn with few elements (%s), and with its end: %q", name, nodes, shown[max(0, len(shown)-40):])
		}
		b.see(".fold", "folded here")
	}
}

func TestConsoleMovesNothingUnderThePointerAndNoKeyApproves(t *testing.T) {
	g, _ := simple(t, reviewAll)
	first, second := held(t, g.Call("echo", `{"n":1}`)), held(t, g.Call("echo", `{"n":2}`))
	b := g.signIn()
	const top = `document.querySelector('a[href$="%s"]').getBoundingClientRect().top`
	before := b.eval(top, second)
	at := within(b, chromedp.Dimensions(chromedp.CSS(".queue li:last-child"))).Content
	b.do(chromedp.MouseEvent("mouseMoved", at[0]+20, at[1]+20))
	g.run("reject", first)
	held(t, g.Call("echo", `{"n":3}`))
	b.see(".queue li:first-child", "No longer open")
	b.see(".queue li:nth-child(3)", "echo")
	equal(t, "the row under the pointer", b.eval(top, second), before)
	b.do(chromedp.MouseEvent("mouseMoved", 1, 1))
	b.do(chromedp.WaitNotPresent(chromedp.CSS(".gone")))

	b.do(chromedp.KeyEvent("j" + kb.Enter))
	b.see("#arguments", "n2")
	b.do(chromedp.WaitEnabled(chromedp.CSS("#approve")), chromedp.KeyEvent(kb.Enter+" ay/not today"+kb.Enter+kb.Tab+kb.Enter))
	b.see("#state", "Rejected")
	equal(t, "approvals", len(g.events("approval")), 0)
	contains(t, g.Call("echo", `{"n":2}`).Text(), "not today")
	b.do(chromedp.KeyEvent("?"))
	b.see("dialog[open]", "No key approves")
	b.photograph("help")
}

func TestConsoleGrantsRevokesAndReconciles(t *testing.T) {
	g, _ := simple(t, `
		review.hold = "0s"
		rules = [{ name = "ask first", decision = "review", review = { reason = true, grant = { for = "15m", same = ["/path"] } } }]`)
	b := g.signIn()
	decide := func(arguments, button string) {
		b.open("requests/" + held(t, g.Call("echo", arguments)))
		b.click(button)
		b.see("[role=alert]", "requires a reason")
		b.fill("#reason", "expected")
		b.click(button)
		b.see("#state", "Approved")
	}

	decide(`{"path":"a"}`, "#approve")
	b.fill("#reason", "the wrong file")
	b.click("#revoke")
	b.see("#state", "Revoked")

	decide(`{"path":"b"}`, "#grant")
	ran(t, g.Call("echo", `{"path":"b"}`))
	ran(t, g.Call("echo", `{"path":"b","n":2}`))
	b.open("grants")
	b.fill("input", "the work is done")
	b.click("td button")
	b.see("main", "No grant is in force")
	b.open("requests/" + held(t, g.Call("echo", `{"path":"b"}`)))
	b.see(".notice", "An identical call ran")

	crash := do(step{Exit: 1})
	decide(crash, "#approve")
	g.Call("echo", crash)
	b.see("#state", "Unknown outcome")
	b.photograph("request-unknown")
	b.fill("#reason", "nothing in the server's log")
	b.click("#did-not-run")
	b.see("#state", "Reconciled")

	b.open("history")
	b.see("tbody", "Revoked")
	b.fill("input", "nothing like it")
	b.see("main", "No request matches")
}
