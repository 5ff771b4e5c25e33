package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestTheLabsScenariosRunFromTheConsole(t *testing.T) {
	s := newSite(t)
	b := newTab(t)
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", s.dir, "../examples/lab").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var printed transcript
	lab := exec.Command(s.path("lab"))
	lab.Env, lab.Stdout, lab.Stderr = append(s.env, "AI_BASE_URL=", "TMPDIR="+s.dir, "TMP="+s.dir), &printed, &printed
	typed, err := lab.StdinPipe()
	check(t, err)
	check(t, lab.Start())
	t.Cleanup(func() {
		_ = chromedp.Do(b.ctx, chromedp.Navigate("about:blank")) // or the page would complain of the server's end
		typed.Close()
		check(t, lab.Wait())
	})
	mcptest.Eventually(t, "the prompt", func() bool { return strings.Contains(printed.String(), "\n> ") })
	b.do(chromedp.Navigate(signInLink.FindAllString(printed.String(), -1)[2]))
	b.see("h1", "Queue")

	b.open("try")
	b.see("#cases li:nth-child(2)", "ReviewRisk medium 54Role resource-ownerLives 30 minutes")
	b.click("#cases header button")
	b.see("#matched", "9 of 9 cases matched")
	b.click("#cases li:nth-child(9) button")
	b.see(".path > .bad", "missing or blank: /decisionPackage")
	equal(t, "the form", b.eval(`document.querySelector("#tool").value`), "iam.roles.update")
	for size, width := range map[string]int64{"wide": 1360, "narrow": 360} {
		b.do(chromedp.EmulateViewport(width, 800))
		equal(t, "what juts out", b.eval(`[...document.querySelectorAll("html, .card")].filter(e => e.scrollWidth > e.clientWidth).length`), "0")
		b.photograph("lab-" + size)
	}

	files, err := filepath.Glob(s.path("tollgate-lab-*/scenarios_test.toml"))
	check(t, err)
	cases, err := os.ReadFile(files[0])
	check(t, err)
	check(t, os.WriteFile(files[0], []byte(strings.NewReplacer("score = 54", "score = 55", `"60m"`, `"59m"`).Replace(string(cases))), 0o600))
	b.click("#cases header button")
	b.see("#matched", "7 of 9 cases matched")
	b.see("#cases li:nth-child(1)", "expected 59m0s, got 1h0m0s")
	b.see("#cases li:nth-child(2)", "Did not match")

	fmt.Fprintln(typed, "tamper")
	mcptest.Eventually(t, "the tampering", func() bool { return strings.Contains(printed.String(), "the log fails") })
	b.open("audit")
	b.click("#verify")
	b.see(".notice", "edited or forged")
}
