//go:build unix

package e2e

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/creack/pty"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestConsoleIsOfferedByTheDemoOnATerminal(t *testing.T) {
	s := newSite(t)
	b := newTab(t)
	cmd := s.command("demo")
	cmd.Env = append(cmd.Env, "BROWSER=true", "TMPDIR="+s.dir)
	keyboard, err := pty.Start(cmd)
	check(t, err)
	defer keyboard.Close()
	t.Cleanup(func() { _ = cmd.Process.Kill() }) // only after a failure is it still there
	var screen transcript
	go func() { _, _ = io.Copy(&screen, keyboard) }()
	await := func(text string) {
		t.Helper()
		mcptest.Eventually(t, text+" on the screen", func() bool { return strings.Contains(screen.String(), text) })
	}

	await("[Y/n]")
	_, err = keyboard.WriteString("\n")
	check(t, err)
	await("This write waits for you")
	b.do(chromedp.Navigate(signInLink.FindString(screen.String())))
	b.click(".queue a")
	b.see("#arguments", "release[U+202E]txt.sh")
	b.fill("#reason", "keep the tests")
	b.click("#reject")
	await("keep the tests")
	await("stays open")

	b.do(chromedp.Navigate("about:blank"))
	check(t, cmd.Process.Signal(os.Interrupt))
	check(t, cmd.Wait())
	left, err := os.ReadDir(s.dir)
	check(t, err)
	equal(t, "files left behind", len(left), 0)
}
