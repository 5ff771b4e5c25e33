//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const payNeedsPerson = "default = 'allow'\nreview.hold = '1h'\nrules = [{ tools = ['pay'], decision = 'review' }]\n"

func (g *gateway) terminate() { check(g.t, g.cmd.Process.Signal(syscall.SIGTERM)) }

func TestSIGTERMDrainsCallsOnStdio(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo", "pay")})
	g := s.configure(payNeedsPerson).serveMonitored()
	g.Initialize()
	running, waiting := g.BeginCall("echo", do(step{Await: "go"})), g.BeginCall("pay", "{}")
	up.Await("tools/call", 1)
	id := g.awaitHeld(1)

	g.terminate()
	equal(t, "the held call's request", held(t, waiting.Wait()), id)
	equal(t, "/readyz", s.visit(g.monitor+"/readyz"), "503 not ready: tollgate is shutting down")
	denied(t, g.Call("echo", "{}"), "draining")
	up.Release("go")
	ran(t, running.Wait())
	equal(t, "the exit status", g.wait(), 0)
	equal(t, "outcomes", pluck(s.events("outcome"), "/outcome"), []string{"executed"})
	equal(t, "calls", len(up.Calls()), 1)
}

func TestADrainWaitsForTheClientToReadItsAnswer(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo")})
	cmd, log := s.configure(allowAll).command("serve"), new(transcript)
	requests, err := cmd.StdinPipe()
	check(t, err)
	answers, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = log
	check(t, cmd.Start())
	defer func() { _ = cmd.Process.Kill() }()
	fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":%s}}`+"\n", do(step{Await: "go"}, step{Fill: 4 << 20}))
	up.Await("tools/call", 1)
	check(t, cmd.Process.Signal(syscall.SIGTERM))
	mcptest.Eventually(t, "the drain", func() bool { return strings.Contains(log.String(), "draining") })
	up.Release("go")
	reader := bufio.NewReader(answers)
	_, err = reader.Peek(1)
	check(t, err)
	time.Sleep(500 * time.Millisecond)
	line, err := reader.ReadString('\n')
	check(t, err)
	equal(t, "the answer's length", len(ran(t, mcptest.Parse(line))), 4<<20)
	check(t, cmd.Wait())
}

func TestSIGTERMDrainsCallsOverHTTP(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo", "pay")})
	g := s.configure(payNeedsPerson+botTable).serveMonitored("--http", "0")
	origin := g.awaitOrigin("/mcp")
	bot, statuses := s.api(origin).as(botToken), make(chan int, 2)
	for _, body := range []string{`{"tool":"pay"}`, `{"tool":"echo","arguments":` + do(step{Await: "go"}) + `}`} {
		go func() {
			res := bot.open(http.MethodPost, "/api/v1/call", body)
			res.Body.Close()
			statuses <- res.StatusCode
		}()
	}
	up.Await("tools/call", 1)
	g.awaitHeld(1)

	g.terminate()
	equal(t, "the held call", <-statuses, http.StatusAccepted)
	equal(t, "/readyz", s.visit(origin+"/readyz"), "503 not ready: tollgate is shutting down")
	equal(t, "/healthz", s.visit(origin+"/healthz"), "200 ok")
	equal(t, "a new call", bot.post(503, "/call", `{"tool":"echo"}`).Get("/decision/code"), "draining")
	up.Release("go")
	equal(t, "the running call", <-statuses, http.StatusOK)
	equal(t, "the exit status", g.wait(), 0)
	equal(t, "calls", len(up.Calls()), 1)
}

func TestReadinessFailsWhileCallsAreStillTaken(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	g := s.configure(payNeedsPerson+botTable).serveMonitored("--http", "0", "--drain-delay", "1h")
	origin := g.awaitOrigin("/mcp")
	g.terminate()
	mcptest.Eventually(t, "readiness to fail", func() bool { return s.visit(origin + "/readyz")[:3] == "503" })
	s.api(origin).as(botToken).post(200, "/call", `{"tool":"echo"}`)
	g.terminate()
	equal(t, "the exit status", g.wait(), 0)
}

func TestADrainIsCutShort(t *testing.T) {
	for name, c := range map[string]struct {
		limit string
		then  func(*gateway)
	}{
		"by its limit":        {"50ms", func(*gateway) {}},
		"by a second signal":  {"1h", (*gateway).terminate},
		"by the end of input": {"1h", func(g *gateway) { g.stdin.Close() }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			up := s.server("up", script{Tools: tools("echo")})
			g := s.start(s.configure(allowAll).command("serve", "--drain", c.limit))
			running := g.BeginCall("echo", do(step{Await: "never"}))
			up.Await("tools/call", 1)
			g.terminate()
			g.awaitLog("draining", 1)
			c.then(g)
			noticed(t, running.Wait(), "outcome", "unknown_outcome")
			equal(t, "the exit status", g.wait(), 0)
			equal(t, "outcomes", pluck(s.events("outcome"), "/outcome"), []string{"unknown_outcome"})
		})
	}
}
