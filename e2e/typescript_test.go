package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func TestTheTypeScriptClientWithTheOfficialFileServer(t *testing.T) {
	node := testenv.Need(t, "node")
	scripts, err := filepath.Abs("node")
	check(t, err)
	fileServer := filepath.Join(scripts, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")
	if _, err := os.Stat(fileServer); err != nil {
		testenv.Missing(t, "`npm ci` has not been run in e2e/node")
	}
	s := newSite(t)
	s.write("served/project/notes.txt", "Ship on Friday.")
	s.write("served/private.txt", "not for agents") // the server itself would hand this out
	s.configure(fmt.Sprintf(`
		review.hold = "10m"
		servers.files = { command = '%s', args = ['%s', '$DIR/received.jsonl', '%s', '$DIR/served'] }
		rules = [
			{ tools = ["read_text_file", "write_file"], policy = "std/paths", settings = { arguments = ["/path"], roots = ['$DIR/served/project'], match = "allow" } },
			{ tools = ["write_file"], decision = "review" },
		]`, node, filepath.Join(scripts, "tap.js"), fileServer))

	ctx, done := context.WithTimeout(t.Context(), mcptest.Patience)
	defer done()
	agent := exec.CommandContext(ctx, node, filepath.Join(scripts, "client.js"), s.binary, s.path("tollgate.toml"), s.path("served"))
	var output transcript
	agent.Env, agent.Stdout, agent.Stderr = s.env, &output, &output
	check(t, agent.Start())
	defer func() { t.Log(output.String()) }()
	received := func() (calls []string) {
		for line := range strings.Lines(s.read("received.jsonl")) {
			if m := mcptest.Parse(line); m.Get("/method") == "tools/call" {
				calls = append(calls, m.Get("/params/name")+" "+filepath.Base(m.Get("/params/arguments/path")))
			}
		}
		return calls
	}

	mcptest.Eventually(t, "the write to be held", func() bool {
		return strings.Contains(output.String(), "waits for review") || strings.Contains(output.String(), "Error")
	})
	equal(t, "the file while the write waits", s.read("served/project/notes.txt"), "Ship on Friday.")
	equal(t, "calls while the write waits", received(), []string{"read_text_file notes.txt"})
	for _, request := range s.pending() {
		s.run("approve", request.Get("/id"))
	}
	check(t, agent.Wait())
	equal(t, "the file", s.read("served/project/notes.txt"), "Ship on Monday.")
	equal(t, "calls", received(), []string{"read_text_file notes.txt", "write_file notes.txt", "read_text_file notes.txt"})
	lacks(t, s.read("received.jsonl"), "private.txt")
	equal(t, "verdicts", pluck(s.events("decision"), "/verdict"), []string{"allow", "review", "allow", "deny", "deny", "allow"})
	s.run("audit", "verify")
}
