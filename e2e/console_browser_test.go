package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// A tab is the console in a real Chromium, which has a virtual passkey.
type tab struct {
	t   *testing.T
	ctx context.Context
	// link is the sign-in link that it used.
	link string
	// complaints has what the pages logged or threw, and what the browser refused them.
	complaints transcript
}

var signInLink = regexp.MustCompile(`http://\S+#signin=[\w-]+`)

// signIn runs `tollgate console` as the reviewer, and follows its link. Any complaint of the browser fails the test.
func (s *site) signIn() *tab {
	t := s.t
	t.Helper()
	b := newTab(t)
	var printed transcript
	cmd := s.command("console", "--no-browser")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "TOLLGATE_REVIEWER_TOKEN="+reviewerToken), &printed, &printed
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = chromedp.Do(b.ctx, chromedp.Navigate("about:blank")) // or the page would complain of the server's end
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill() // Windows has no such signal
		}
		if err := cmd.Wait(); t.Failed() {
			t.Logf("tollgate console: %v\n%.3000s", err, printed.String())
		}
	})
	mcptest.Eventually(t, "a sign-in link", func() bool { return signInLink.MatchString(printed.String()) })
	b.link = signInLink.FindString(printed.String())
	b.do(chromedp.Navigate(b.link))
	b.see("h1", "Queue")
	return b
}

func newTab(t *testing.T) *tab {
	testenv.Need(t, "chromium")
	path, err := exec.LookPath("chromium")
	check(t, err)
	ctx, quit := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1360, 900), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true))...)
	ctx, cancel := chromedp.NewContext(ctx)
	b := &tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		equal(t, "the browser's complaints", b.complaints.String(), "")
		cancel()
		quit()
	})
	_, err = chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{})
	check(t, err)
	_, err = chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: "ctap2", Transport: "internal", HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}})
	check(t, err)
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err == nil {
				fmt.Fprintln(&b.complaints, m)
			}
		}
	}()
	return b
}

// excuse waits for a complaint that the test has caused, and forgets it.
func (b *tab) excuse(text string) {
	b.t.Helper()
	mcptest.Eventually(b.t, "the complaint "+text, func() bool { return strings.Contains(b.complaints.String(), text) })
	b.complaints.Lock()
	defer b.complaints.Unlock()
	lines := strings.Lines(b.complaints.text.String())
	b.complaints.text.Reset()
	for line := range lines {
		if !strings.Contains(line, text) {
			b.complaints.text.WriteString(line)
		}
	}
}

func within[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, mcptest.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	check(b.t, err)
	return result
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	within(b, chromedp.Steps(steps...))
}

// eval returns the value of a JavaScript expression, as text.
func (b *tab) eval(format string, args ...any) string {
	b.t.Helper()
	return within(b, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
}

// text returns the text of all that a selector finds, joined by "|".
func (b *tab) text(selector string) string {
	b.t.Helper()
	return b.eval(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector)
}

// see waits for a text in what a selector finds.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	seen := false
	defer func() {
		if !seen {
			b.t.Logf("the page:\n%.3000s", b.eval("document.body.innerText"))
		}
	}()
	mcptest.Eventually(b.t, fmt.Sprintf("%q in %s", text, selector), func() bool { return strings.Contains(b.text(selector), text) })
	seen = true
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector + ":not(:disabled)")))
}

func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// open goes to a page, and waits until all of it is drawn.
func (b *tab) open(page string) {
	b.t.Helper()
	b.eval(`(document.querySelector("main").replaceChildren(), location.hash === %[1]q ? dispatchEvent(new Event("hashchange")) : location.hash = %[1]q)`, "#/"+page)
	mcptest.Eventually(b.t, "the page "+page, func() bool {
		return b.eval(`Boolean(document.querySelector("h1, .empty")) && !document.querySelector(".loading")`) == "true"
	})
	equal(b.t, "errors on "+page, b.text("main [role=alert]"), "")
}
