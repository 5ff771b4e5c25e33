//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// stubbornTree configures a server behind a shell, as behind npx, with a helper in the background.
// Only force ends either of them.
func stubbornTree(s *site) (server, helper *mcptest.Server) {
	testenv.Need(s.t, "sh")
	server = mcptest.NewServer(s.t, script{Tools: tools("echo"), Stubborn: true})
	helper = mcptest.NewServer(s.t, script{Stubborn: true})
	s.configure(allowAll + fmt.Sprintf(`
		[servers.up]
		command = "sh"
		args = ["-c", '"$0" scripted "$2" </dev/null & "$0" scripted "$1"; true', '%s', '%s', '%s']`, self(s.t), server.Script, helper.Script))
	return server, helper
}

func awaitGone(t *testing.T, servers ...*mcptest.Server) {
	t.Helper()
	for _, server := range servers {
		pid, err := strconv.Atoi(server.Await(mcptest.Started, 1).Get("/params/pid"))
		check(t, err)
		mcptest.Eventually(t, fmt.Sprint("the end of process ", pid), func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // a container may have nobody to reap it
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func TestNoProcessIsLeftBehind(t *testing.T) {
	signal := func(signal os.Signal) func(*gateway) error {
		return func(g *gateway) error { return g.cmd.Process.Signal(signal) }
	}
	for name, leave := range map[string]func(*gateway) error{
		"end of input": func(g *gateway) error { return g.stdin.Close() },
		"SIGTERM":      signal(syscall.SIGTERM),
		"SIGINT":       signal(syscall.SIGINT),
		"SIGHUP":       signal(syscall.SIGHUP),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			server, helper := stubbornTree(s)
			g := s.start(s.command("serve", "--drain", "100ms"))
			g.Initialize()
			g.BeginCall("echo", do(step{Await: "never"}))
			server.Await("tools/call", 1)
			helper.Await(mcptest.Started, 1)
			check(t, leave(g))
			equal(t, "the exit status", g.wait(), 0)
			awaitGone(t, server, helper)
			equal(t, "outcomes", pluck(s.events("outcome"), "/outcome"), []string{"unknown_outcome"})
		})
	}
}

func TestAKilledClientLeavesNoProcessBehind(t *testing.T) {
	s := newSite(t)
	server, helper := stubbornTree(s)
	// The client is a process of its own, and the only holder of its ends of all three pipes.
	client := exec.Command("sh", "-c", `echo "$0"; exec sleep 120`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":`+do(step{Await: "go"})+`}}`)
	stdin, requests, err := os.Pipe()
	check(t, err)
	answers, stdout, err := os.Pipe()
	check(t, err)
	cmd := s.command("serve")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, client.Stdin, client.Stdout = stdin, stdout, stdout, answers, requests
	check(t, client.Start())
	defer func() { _ = client.Process.Kill() }()
	check(t, cmd.Start())
	defer func() { _ = cmd.Process.Kill() }()
	for _, end := range []*os.File{stdin, requests, answers, stdout} {
		end.Close()
	}
	server.Await("tools/call", 1)
	helper.Await(mcptest.Started, 1)

	check(t, client.Process.Kill())
	_ = client.Wait()    // it was killed
	server.Release("go") // so that the gateway writes to a broken pipe
	awaitGone(t, server, helper)
	check(t, cmd.Wait())
}

func TestAKilledGatewayEndsItsServersInput(t *testing.T) {
	g, up := simple(t, allowAll)
	check(t, g.cmd.Process.Kill())
	awaitGone(t, up)
}

func TestACallInFlightKeepsItsRulesAndItsServer(t *testing.T) {
	s := newSite(t)
	old := s.server("up", script{Tools: tools("echo")})
	g := s.configure(maskSecrets).serve()
	slow := g.BeginCall("echo", do(step{Await: "go"}, step{Result: `{"content":[{"type":"text","text":"` + credential + `"}]}`}))
	old.Await("tools/call", 1)

	s.servers = ""
	next := s.server("up", script{Tools: tools("echo")})
	g.reconfigure(allowAll, 1)
	contains(t, ran(t, g.Call("echo", `{"text":"`+credential+`"}`)), credential)
	old.Release("go")
	lacks(t, ran(t, slow.Wait()), credential)
	equal(t, "calls to each server", []int{len(old.Calls()), len(next.Calls())}, []int{1, 1})
	awaitGone(t, old)
}
