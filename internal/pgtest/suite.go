package pgtest

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// serverVariable gives the tests that Rerun runs the URL of its server.
const serverVariable = "TOLLGATE_TEST_POSTGRES"

// Start runs a server until the test ends. It outlives a Crash as any does, but not a power cut.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	return StartIn(t, "", settings...)
}

// StartIn is Start with the server's files under parent, which every user must be able to enter.
func StartIn(t testing.TB, parent string, settings ...string) *Server {
	t.Helper()
	if Rerunning() {
		t.Skip("has run on a server of its own")
	}
	s, err := launch(parent, append(settings, "fsync=off"))
	if errors.Is(err, ErrMissing) {
		testenv.Missing(t, err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Rerun runs those tests of this package that match pattern again, in a process in which Database gives databases.
// A subtest's name narrows the pattern, as in -run TestOnPostgreSQL/Grant.
func Rerun(t *testing.T, pattern string) {
	if _, narrower, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		pattern = narrower
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.short", "-test.timeout=8m", "-test.run="+pattern)
	cmd.Env = append(os.Environ(), serverVariable+"="+Start(t).URL("postgres"))
	said, err := cmd.CombinedOutput()
	if t.Logf("%s", said); err != nil || !strings.Contains(string(said), "--- PASS") {
		t.Fatal("the tests do not pass on PostgreSQL:", err)
	}
}

// Rerunning reports whether Rerun started this process.
func Rerunning() bool { return os.Getenv(serverVariable) != "" }

// Database returns the URL of a new database under Rerun. Elsewhere it returns "", which stands for SQLite.
func Database(t testing.TB) string {
	t.Helper()
	if !Rerunning() {
		return ""
	}
	url, err := newDatabase(os.Getenv(serverVariable))
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// OnlySQLite skips, under Rerun, a test of SQLite's own files or dialect.
func OnlySQLite(t testing.TB) {
	if t.Helper(); Rerunning() {
		t.Skip("concerns SQLite alone")
	}
}
