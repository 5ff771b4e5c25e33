package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

type (
	script  = mcptest.Script
	step    = mcptest.Step
	message = mcptest.Message
)

var (
	do    = mcptest.Do
	tools = mcptest.Tools
	pluck = mcptest.Pluck
	where = mcptest.Where
)

const reviewerToken = "the reviewer's token"

// A site is one installation in a folder of its own: a config, its state and its servers.
type site struct {
	t           *testing.T
	binary, dir string
	env         []string
	servers     string // their tables
	postgres    string // a URL, or "" for SQLite
}

// newSite also makes the test parallel.
func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	binary, err := build()
	check(t, err)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	return &site{t: t, binary: binary, dir: dir, env: environment(shared), postgres: pgtest.Database(t)}
}

// simple starts a gateway with the given config before one server, "up", whose tool is "echo".
func simple(t *testing.T, config string) (*gateway, *mcptest.Server) {
	t.Helper()
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo")})
	return s.configure(config).serve(), up
}

// server adds a scripted server to the configs that follow, with more lines for its table.
func (s *site) server(name string, script script, lines ...string) *mcptest.Server {
	server := mcptest.NewServer(s.t, script)
	s.peer(name, "scripted", server.Script, lines...)
	return server
}

func (s *site) peer(name, peer, argument string, lines ...string) {
	s.servers += fmt.Sprintf("[servers.%s]\ncommand = '%s'\nargs = ['%s', '%s']\n%s\n", name, self(s.t), peer, argument, strings.Join(lines, "\n"))
}

func self(t *testing.T) string {
	path, err := os.Executable()
	check(t, err)
	return path
}

// configure writes the config: text, then the servers and a reviewer. $DIR stands for the site's folder.
func (s *site) configure(text string) *site {
	s.write("tollgate.toml", fmt.Sprintf("%s\n%s\n%s\n[reviewers.ana]\ntoken_sha256 = '%x'\n",
		s.storeLines(), strings.ReplaceAll(text, "$DIR", s.dir), s.servers, sha256.Sum256([]byte(reviewerToken))))
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) {
	s.t.Helper()
	check(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	check(s.t, os.WriteFile(s.path(name), []byte(content), 0o600))
}

func (s *site) read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(s.path(name))
	check(s.t, err)
	return string(content)
}

func (s *site) link(name, target string) {
	s.t.Helper()
	check(s.t, os.Symlink(target, s.path(name)))
}

// addGuests copies the engine's module of small test plugins into the site.
func (s *site) addGuests() {
	const name = "guests.wasm"
	s.t.Helper()
	module, err := os.ReadFile(filepath.Join("..", "host", "wasm", "testdata", name))
	check(s.t, err)
	s.write(name, string(module))
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, append([]string{"-c", s.path("tollgate.toml")}, args...)...)
	cmd.Env = append([]string{newReplica()}, s.env...)
	return cmd
}

// run returns the output of a command that must succeed. It runs as the reviewer.
func (s *site) run(args ...string) string {
	s.t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Env, cmd.Stderr = append(cmd.Env, "TOLLGATE_REVIEWER_TOKEN="+reviewerToken), &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("tollgate %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

func (s *site) pending() []message {
	s.t.Helper()
	return mcptest.Parse(s.run("pending", "--json")).Each("")
}

// events returns the audit events of one type. The outcome of an unreviewed call is there once the gateway has stopped.
func (s *site) events(eventType string) (events []message) {
	s.t.Helper()
	for line := range strings.Lines(s.run("audit", "log", "--json")) {
		events = append(events, mcptest.Parse(line))
	}
	return where(events, "/type", eventType)
}

// A gateway is a running `tollgate serve` and its client.
type gateway struct {
	*mcptest.Client
	*site
	cmd    *exec.Cmd
	stdin  io.Closer
	stderr transcript
	exited chan struct{}
}

// serve starts a gateway and shakes hands.
func (s *site) serve(flags ...string) *gateway {
	s.t.Helper()
	g := s.start(s.command(append([]string{"serve"}, flags...)...))
	g.Initialize()
	return g
}

// start runs cmd until the test ends, and keeps its stderr unless that is already directed.
func (s *site) start(cmd *exec.Cmd) *gateway {
	s.t.Helper()
	g := &gateway{site: s, cmd: cmd, exited: make(chan struct{})}
	stdin, err := cmd.StdinPipe()
	check(s.t, err)
	stdout, its, err := os.Pipe() // exec's own would be closed with the last answers unread
	check(s.t, err)
	defer its.Close()
	if g.stdin, cmd.Stdout = stdin, its; cmd.Stderr == nil {
		cmd.Stderr = &g.stderr
	}
	check(s.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // see ProcessState
		close(g.exited)
	}()
	g.Client = mcptest.NewClient(s.t, stdin, stdout)
	s.t.Cleanup(func() {
		defer stdout.Close()
		defer func() {
			_ = cmd.Process.Kill() // only a gateway that hangs is still there
			if log := g.stderr.String(); s.t.Failed() || strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic:") {
				s.t.Errorf("the gateway's stderr:\n%.8000s", log)
			}
		}()
		g.stop()
	})
	return g
}

// stop ends the gateway's input, and returns its exit status.
func (g *gateway) stop() int {
	g.t.Helper()
	g.stdin.Close()
	return g.wait()
}

func (g *gateway) wait() int {
	g.t.Helper()
	mcptest.Eventually(g.t, "the gateway to exit", func() bool {
		select {
		case <-g.exited:
			return true
		default:
			return false
		}
	})
	return g.cmd.ProcessState.ExitCode()
}

// awaitLog waits until text has appeared on stderr the given number of times.
func (g *gateway) awaitLog(text string, times int) {
	g.t.Helper()
	mcptest.Eventually(g.t, fmt.Sprintf("%q on stderr", text), func() bool { return strings.Count(g.stderr.String(), text) >= times })
}

// awaitHeld waits until so many calls have been held by this gateway, and returns the oldest pending request.
func (g *gateway) awaitHeld(calls int) (id string) {
	g.t.Helper()
	g.awaitLog("waits for review", calls)
	return g.pending()[0].Get("/id")
}

type transcript struct {
	sync.Mutex
	text strings.Builder
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.Lock()
	defer tr.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.Lock()
	defer tr.Unlock()
	return tr.text.String()
}
