package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// database opens the site's store as any other program could.
func (s *site) database() *sqlite3.Conn {
	s.t.Helper()
	db, err := sqlite3.Open(s.path("state/tollgate.db"))
	check(s.t, err)
	s.t.Cleanup(func() { db.Close() })
	check(s.t, db.BusyTimeout(mcptest.Patience))
	return db
}

func TestALockedStoreDeniesAndRecovers(t *testing.T) {
	g, up := simple(t, allowAll)
	db := g.database()
	check(t, db.Exec("BEGIN IMMEDIATE"))
	answer := g.Call("echo", `{"locked":true}`)
	denied(t, answer, "unrecorded")
	contains(t, answer.Text(), "could not be recorded", "lock")
	check(t, db.Exec("ROLLBACK"))
	ran(t, g.Call("echo", "{}"))
	equal(t, "calls", pluck(up.Calls(), "/params/arguments"), []string{"{}"})
	g.run("audit", "verify")
}

func TestEditingTheDatabaseApprovesNothing(t *testing.T) {
	g, up := simple(t, reviewAll)
	held(t, g.Call("echo", "{}"))
	check(t, g.database().Exec("UPDATE requests SET state = 'approved'"))
	noticed(t, g.Call("echo", "{}"), "verdict", "deny")
	equal(t, "calls", len(up.Calls()), 0)
}

func TestTwoGatewaysWriteOneChain(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	s.configure(allowAll)
	gateways := []*gateway{s.start(s.command("serve")), s.start(s.command("serve"))} // both find no store yet
	var calls []mcptest.Pending
	for i := range 200 {
		calls = append(calls, gateways[i%2].BeginCall("echo", fmt.Sprintf(`{"n":%d}`, i)))
	}
	for _, call := range calls {
		ran(t, call.Wait())
	}
	equal(t, "exit statuses", []int{gateways[0].stop(), gateways[1].stop()}, []int{0, 0})
	equal(t, "decisions and outcomes", []int{len(s.events("decision")), len(s.events("outcome"))}, []int{200, 200})
	contains(t, s.run("audit", "verify"), "the log is intact")
}

func TestSecretsStayOutOfFilesAndLogs(t *testing.T) {
	s := newSite(t)
	s.env = append(s.env, "UP_TOKEN=secret-in-env")
	s.server("up", script{Tools: tools("open", "ask", "read")}, `env = { TOKEN = "${UP_TOKEN}" }`)
	g := s.configure(allowAll + `
		review.hold = "0s"
		rules = [
			{ tools = ["ask"], decision = "review", projection = { plugin = "std/pick", settings = { keep = ["/note"] } } },
			{ tools = ["read"], policy = "std/paths", settings = { arguments = ["/path"], roots = ['$DIR/proj'] } },
		]`).serve()
	const arguments = `{"note":"picked","path":"/secret-in-path","auth":{"apiKey":"secret-in-key","Password":"secret-in-password"}}`
	ran(t, g.Call("open", arguments))
	contains(t, g.Call("read", arguments).Text(), "secret-in-path") // a reason is for the agent, and not for the log
	g.run("approve", held(t, g.Call("ask", arguments)))
	ran(t, g.Call("ask", arguments))
	held(t, g.Call("ask", arguments))
	refused(t, g.Call("open", `{"secret-in-name":1,"secret-in-name":2}`), -32600)

	written := g.run("audit", "log", "--json")
	check(t, filepath.WalkDir(s.path("state"), func(path string, entry fs.DirEntry, err error) error {
		check(t, err)
		info, err := entry.Info()
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		content, _ := os.ReadFile(path) // a folder has none
		written += string(content)
		return nil
	}))
	g.stop()
	contains(t, s.read("state/tollgate.db"), `{"note":"picked"}`)
	lacks(t, written+s.read("state/tollgate.db")+g.stderr.String(), "secret-in", reviewerToken)
}
