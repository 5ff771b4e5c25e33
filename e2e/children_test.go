package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestAFloodOnStderrStopsNothingAndItsEndIsKept(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	g := s.configure(allowAll).serve("--log-output")
	flood := step{Complain: "noise ", Times: 2 << 20}
	ran(t, g.Call("echo", do(flood)))
	g.Call("echo", do(flood, step{Complain: "out of disk"}, step{Exit: 1}))
	g.awaitLog("out of disk", 1)
	if kept := len(g.stderr.String()); kept > 20_000 {
		t.Errorf("the log has %d bytes of a line without end", kept)
	}
}

func TestAnUnreadStderrStopsNothing(t *testing.T) {
	for _, closed := range []bool{false, true} {
		t.Run(map[bool]string{false: "full", true: "closed"}[closed], func(t *testing.T) {
			s := newSite(t)
			s.server("up", script{Tools: tools("echo")})
			unread, stderr, err := os.Pipe()
			check(t, err)
			defer stderr.Close()
			defer unread.Close()
			if closed {
				unread.Close()
			}
			cmd := s.configure(allowAll).command("serve", "--log-output")
			cmd.Stderr = stderr
			g := s.start(cmd)
			for range 3 {
				ran(t, g.Call("echo", do(step{Complain: strings.Repeat("noise ", 50) + "\n", Times: 3000})))
			}
			equal(t, "the exit status", g.stop(), 0)
		})
	}
}

func TestStrayLinesOnStdoutAreLoggedAndSkipped(t *testing.T) {
	s := newSite(t)
	stray := []step{{Say: "Server v1 \x1b[32mready"}, {Say: "\n"}, {Say: `{"level":"info","id":1,"result":"a log object"}`}, {Say: `[1,2]`}, {Say: `{"jsonrpc":`}}
	s.server("up", script{Tools: tools("echo"), Start: stray})
	g := s.configure(allowAll).serve("--log-output")
	ran(t, g.Call("echo", do(stray...)))
	g.stop()
	equal(t, "other lines at the client", len(g.Unread()), 0)
	contains(t, g.stderr.String(), "Server v1", "a log object")
	lacks(t, g.stderr.String(), "\x1b")
}

func TestAChildGetsOnlyItsOwnEnvironmentAndArguments(t *testing.T) {
	s := newSite(t)
	s.env = append(s.env, "CLOUD_SECRET=secret", "TOLLGATE_REVIEWER_TOKEN=secret", "FOR_OTHER=secret", "FOR_UP=granted",
		"HTTPS_PROXY=http://proxy.test", "no_proxy=intranet.test")
	up := s.server("up", script{}, `env = { TOKEN = "${FOR_UP}" }`)
	s.servers = strings.Replace(s.servers, "']\n", `', 'two words', 'a&b', '$HOME', '"', '']`+"\n", 1)
	s.server("other", script{}, `env = { TOKEN = "${FOR_OTHER}" }`)
	s.configure(allowAll).serve()

	started := up.Await(mcptest.Started, 1)
	equal(t, "arguments", pluck(started.Each("/params/args"), "")[3:], []string{"two words", "a&b", "$HOME", `"`, ""})
	env := pluck(started.Each("/params/env"), "")
	for _, want := range []string{"TOKEN=granted", "HTTPS_PROXY=http://proxy.test", "no_proxy=intranet.test", "HOME=" + shared} {
		if !slices.Contains(env, want) {
			t.Errorf("%s is missing from %q", want, env)
		}
	}
	lacks(t, strings.Join(env, "\n"), "=secret", "FOR_UP")
}

func TestCallsThatAreRunningAtTheEndOfInputAreAnswered(t *testing.T) {
	g, up := simple(t, allowAll)
	call := g.BeginCall("echo", do(step{Await: "go"}))
	g.stdin.Close()
	up.Await("tools/call", 1)
	up.Release("go")
	ran(t, call.Wait())
	equal(t, "the exit status", g.wait(), 0)
}
