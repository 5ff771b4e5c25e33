//go:build unix

package e2e

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// A reviewTerminal is `tollgate review` on a pseudo-terminal of 80 by 24.
type reviewTerminal struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	before   *term.State
	output   transcript
}

func (s *site) reviewOnTerminal(args ...string) *reviewTerminal {
	keyboard, tty, err := pty.Open()
	check(s.t, err)
	r := &reviewTerminal{t: s.t, cmd: s.command(append([]string{"review"}, args...)...), keyboard: keyboard}
	check(s.t, pty.Setsize(keyboard, &pty.Winsize{Rows: 24, Cols: 80}))
	r.before, err = term.GetState(int(keyboard.Fd()))
	check(s.t, err)
	r.cmd.Env = append(r.cmd.Env, "TOLLGATE_REVIEWER_TOKEN="+reviewerToken)
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = tty, tty, tty
	check(s.t, r.cmd.Start())
	go func() { _, _ = io.Copy(&r.output, keyboard) }()
	s.t.Cleanup(func() {
		_ = r.cmd.Process.Kill() // only after a failure is it still there
		tty.Close()
		if keyboard.Close(); s.t.Failed() {
			s.t.Logf("the screen:\n%s", strings.ReplaceAll(r.screen(), "\x1b", "^"))
		}
	})
	return r
}

func (r *reviewTerminal) screen() string {
	output := r.output.String()
	return output[max(0, strings.LastIndex(output, "\x1b[H")):]
}

// press types keys, and waits for the screen to show want.
func (r *reviewTerminal) press(keys, want string) {
	r.t.Helper()
	_, err := r.keyboard.WriteString(keys)
	check(r.t, err)
	mcptest.Eventually(r.t, want+" on the screen", func() bool { return strings.Contains(r.screen(), want) })
}

// confirm answers a question after the pause that a reader makes.
func (r *reviewTerminal) confirm(want string) {
	r.t.Helper()
	time.Sleep(time.Second)
	r.press("y", want)
}

func (r *reviewTerminal) awaitRestored() {
	r.t.Helper()
	check(r.t, r.cmd.Wait())
	r.press("", "\x1b[?25h\x1b[?1049l")
	after, err := term.GetState(int(r.keyboard.Fd()))
	if check(r.t, err); !reflect.DeepEqual(after, r.before) {
		r.t.Error("the terminal was left raw")
	}
}

func TestReviewOnATerminal(t *testing.T) {
	g, up := simple(t, `review.hold = "10ms"
		rules = [{ name = "ask first", decision = "review", review = { grant = { for = "15m", same = ["/n"] } } }]`)
	long := `{"n":1,"sly":"` + "\u202e\u009b" + `","long":"` + strings.Repeat("世", 900) + `","z":"END"}`
	first := held(t, g.Call("echo", long))
	r := g.reviewOnTerminal()
	r.press("", `\u202e\u009b`)
	r.press("a", "You have not seen")
	r.press("n    ", "END")
	lacks(t, r.output.String(), "\u202e", "\u009b")

	second := held(t, g.Call("echo", `{"n":2}`))
	r.press("", "2 calls waiting")
	r.press("ayyy", "Approve "+first)
	r.press("n", "a approve")
	equal(t, "requests after typing ahead", len(g.pending()), 2)
	r.press("a", "Approve "+first)
	r.confirm("Approved " + first)
	ran(t, g.Call("echo", long))

	r.press("rnot todax\x7fy\r", "Rejected "+second)
	contains(t, g.Call("echo", `{"n":2}`).Text(), "not today")

	third := held(t, g.Call("echo", `{"n":3}`))
	r.press("", "j opens")
	r.press("\x1b[Bg", "Grant "+third)
	r.confirm("Approved " + third)
	ran(t, g.Call("echo", `{"n":3,"more":true}`))
	equal(t, "calls", len(up.Calls()), 2)
	r.press("q", "")
	r.awaitRestored()
}

func TestARequestThatLeavesHandsNoKeyToAnother(t *testing.T) {
	g, _ := simple(t, reviewAll)
	first, second := held(t, g.Call("echo", `{"n":1}`)), held(t, g.Call("echo", `{"n":2}`))
	r := g.reviewOnTerminal()
	r.press("", "a approve")
	r.press("a", "Approve "+first)
	g.run("reject", first)
	r.press("", "1 call waiting")
	r.confirm("no longer")
	r.press("ar\r", "no longer waits")
	r.confirm("no longer waits")
	r.press("\x03", "")
	r.awaitRestored()
	equal(t, "what waits", pluck(g.pending(), "/id"), []string{second})
}

func TestReviewOfARemoteGatewayWithAReason(t *testing.T) {
	g, _ := simple(t, `anonymous = true
		review.hold = "10ms"
		rules = [{ name = "say why", decision = "review", review = { reason = true } }]`)
	_, origin := g.serveREST()
	r := g.reviewOnTerminal("--url", origin)
	r.press("", "0 calls waiting")
	id := held(t, g.Call("echo", `{}`))
	r.press("", "j opens")
	r.press("jalooks right\ry", "Press y")
	r.confirm("Approved " + id)
	equal(t, "reasons", pluck(g.events("approval"), "/reason"), []string{"looks right"})
}

func TestReviewWaitsForTheFirstGateway(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	r := s.configure(reviewAll).reviewOnTerminal()
	r.press("", "Waiting for one")
	held(t, s.serve().Call("echo", `{}`))
	r.press("", "1 call waiting")
}

func TestReviewRestoresTheTerminalOnASignal(t *testing.T) {
	g, _ := simple(t, reviewAll)
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		r := g.reviewOnTerminal()
		r.press("", "0 calls waiting")
		check(t, r.cmd.Process.Signal(signal))
		r.awaitRestored()
	}
	out, err := g.command("review").CombinedOutput()
	if contains(t, string(out), "tollgate pending"); err == nil {
		t.Error("review ran with no terminal")
	}
}
