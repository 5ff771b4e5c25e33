package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const refundPolicy = `description = "Large refunds need a person"
severity = "high"

[[rules]]
name = "large refunds"
tools = ["refund"]
policy = "std/match"
settings.cases = [{ when = { argument = "/amount", above = 500 }, verdict = "review" }]
settings.otherwise = "allow"

[[rules]]
name = "bulk changes name a ticket"
triggers = ["large"]
policy = "std/require"
settings = { arguments = ["/ticket"], otherwise = "review" }
`

func TestConsoleRatifiesAPolicyAfterItsDiffAndReplay(t *testing.T) {
	s := newSite(t)
	s.server("billing", script{Tools: tools("refund")})
	g := s.configure("review.hold = '0s'\nreplay.keep = '1h'\nstored.open = [{ tools = ['refund'] }]\nstored.ratify.passkey = false\n" + storedScopes).serve()
	s.ratify(g.policyTool("propose", draftOf("billing/refunds", refundPolicy)))
	for _, amount := range []int{20, 129, 480} {
		ran(t, g.Call("refund", fmt.Sprintf(`{"amount":%d}`, amount)))
	}
	g.policyTool("supersede", draftOf("billing/refunds", strings.Replace(refundPolicy, "500", "100", 1)+"# <b>approved</b> \u202eby finance\n"))
	g.policyTool("ratify", `{"policy":"billing/refunds"}`)
	g.stop() // which writes what it has recorded

	b := s.signIn()
	b.open("passkeys")
	b.click("#enrol")
	b.see("#line", "passkeys")
	_, line, _ := strings.Cut(b.text("#line"), "\n")
	s.write("tollgate.toml", strings.Replace(s.read("tollgate.toml"), "passkey = false", "passkey = true", 1)+line)
	mcptest.Eventually(t, "the passkey to be asked for", func() bool {
		b.open("policies?policy=billing/refunds@2")
		return strings.Contains(b.text(".badge"), "Passkey")
	})
	fits := func(name string) {
		t.Helper()
		for size, width := range map[string]int64{"narrow": 360, "wide": 1360} {
			b.do(chromedp.EmulateViewport(width, 800))
			equal(t, "what juts out of "+name+", "+size, b.eval(`[...document.querySelectorAll("html, .card")]
				.filter(e => e.scrollWidth > e.clientWidth || e.getBoundingClientRect().right > innerWidth).map(e => e.innerText.slice(0, 40))`), "")
			b.photograph(name + "-" + size)
		}
	}
	b.open("queue")
	b.see("#proposals", "billing/refunds@2")
	fits("queue-proposal")
	b.open("policies")
	b.see("table", "Review asked")
	b.fill("#tokens", "large")
	b.click("#check-tokens")
	b.see("#result", "Requires /ticket")
	fits("policies-list")

	b.click(".opens")
	b.see(".diff .added", "above = 100")
	b.see(".diff .added", "# <b>approved</b> [U+202E]by finance")
	b.see("#replay", "2 would be decided otherwise")
	b.fill("#tool", "refund")
	b.fill("#given", `{"amount": 129}`)
	b.click("#evaluate")
	b.see("#result", "billing/refunds@2: large refunds")
	fits("policies-proposal")
	b.fill("#reason", "Agreed with finance")
	b.click("#ratify")
	b.see(".facts", "Ratified by ana with a passkey")
	b.see("#versions", "Version 1Superseded")
	held(t, s.serve().Call("refund", `{"amount":129}`))
	b.open("rules")
	b.see("table", "billing/refunds@2: large refundsStored policy")

	s.addGuests()
	b.open("policies?edit")
	b.fill("#path", "files")
	b.fill("#text", "[[rules]]\npolicy = './guests.wasm#prefix'\nsettings.root = '/'")
	b.click("#propose")
	b.see("[role=alert]", "did not come with the policy")
	b.excuse("400")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#modules"), []string{s.path("guests.wasm")}))
	fits("policies-editor")
	b.click("#propose")
	b.see(".notice", "This is your proposal")
	b.see(".diff .added", "module guests.wasm")
	equal(t, "the button to ratify one's own", b.text("#ratify"), "")
	b.click("#withdraw")
	b.see("#versions", "Withdrawn")

	b.open("policies?policy=billing/refunds")
	b.click("#supersede")
	b.see("h1", "Supersede billing/refunds@2")
	b.click("#propose")
	b.see("h1", "billing/refunds@3")
}
