package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// official returns the path of a file in one of the protocol's npm packages.
func official(t *testing.T, file string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("node", "node_modules", "@modelcontextprotocol", file))
	check(t, err)
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, "`npm ci` has not been run in e2e/node")
	}
	return path
}

func needNode22(t *testing.T) string {
	t.Helper()
	node := testenv.Need(t, "node")
	version, err := exec.Command(node, "-p", "parseInt(process.versions.node)").Output()
	check(t, err)
	if major, _ := strconv.Atoi(strings.TrimSpace(string(version))); major < 22 {
		testenv.Missing(t, "the node on PATH is older than 22")
	}
	return node
}

// output runs a program in the site's folder, and returns its stdout. It must succeed.
func (s *site) output(program string, args ...string) string {
	s.t.Helper()
	ctx, done := context.WithTimeout(s.t.Context(), 3*mcptest.Patience)
	defer done()
	var stderr transcript
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir, cmd.Stderr = s.env, s.dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%v: %v\n%s\n%.8000s", cmd, err, out[max(0, len(out)-8000):], stderr.String())
	}
	return string(out)
}

// background runs a server until the test ends, and returns its stderr.
func (s *site) background(cmd *exec.Cmd) *transcript {
	s.t.Helper()
	stderr := new(transcript)
	cmd.Stderr = stderr
	check(s.t, cmd.Start())
	s.t.Cleanup(func() {
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill() // Windows has no other way
		}
		_ = cmd.Wait() // it was told to end
		if log := stderr.String(); s.t.Failed() || strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic:") {
			s.t.Errorf("the stderr of %v:\n%.8000s", cmd, log)
		}
	})
	return stderr
}

// endpoint starts a gateway on a port of loopback, and returns its URL.
func (s *site) endpoint() (url string) {
	s.t.Helper()
	stderr, announced := s.background(s.command("serve", "--http", "127.0.0.1:0")), regexp.MustCompile(`listening at (\S+)\n`)
	mcptest.Eventually(s.t, "the gateway to listen", func() bool { return announced.MatchString(stderr.String()) })
	return announced.FindStringSubmatch(stderr.String())[1]
}

var buildReferenceServer = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(shared, "bin", "reference.exe")
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return binary, nil
})

// referenceAt starts the go-sdk's conformance server over HTTP, and returns its URL. It cannot pick a port itself.
func (s *site) referenceAt(binary string, stateless bool) string {
	s.t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(s.t, err)
	address := free.Addr().String()
	check(s.t, free.Close())
	s.background(exec.Command(binary, "-http", address, fmt.Sprint("-stateless=", stateless)))
	mcptest.Eventually(s.t, "the server to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/mcp"
}

func TestTheOfficialConformanceSuite(t *testing.T) {
	node, suite := needNode22(t), official(t, "conformance/dist/index.js")
	t.Parallel()
	reference, err := buildReferenceServer()
	check(t, err)
	for revision, scenarios := range map[string]int{"2025-11-25": 30, "2026-07-28": 37} {
		for _, reached := range []string{"command", "url"} {
			t.Run(revision+" by "+reached, func(t *testing.T) {
				s, place := newSite(t), reference
				if reached == "url" {
					place = s.referenceAt(reference, revision == mcptest.Modern)
				}
				s.configure(fmt.Sprintf("default = 'allow'\nanonymous = true\nservers.reference.%s = '%s'", reached, place))
				report := s.output(node, suite, "server", "--url", s.endpoint(), "--requirements", revision)
				_, summary, _ := strings.Cut(report, "=== SUMMARY")
				run, unscored, _ := strings.Cut(summary, "Not scored")
				equal(t, "scored scenarios that pass, in "+summary, strings.Count(run, "✓")-strings.Count(unscored, "✓"), scenarios)
				equal(t, "failures but those of tasks, in "+summary, strings.Count(run, "✗"), strings.Count(run, "✗ tasks-"))
			})
		}
	}
}
