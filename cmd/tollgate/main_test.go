package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"tollgate":   main,
		"mcp-server": func() { mcptest.Serve(os.Args[1]) }, // it records what it receives in SCRIPT.log
	})
}

// TestScripts runs the transcripts in testdata. $GUESTS is a folder of small modules.
func TestScripts(t *testing.T) {
	params, setup := scriptParams(t)
	params.Dir, params.Setup = "testdata", setup
	testscript.Run(t, params)
}

func scriptParams(t *testing.T) (testscript.Params, func(*testscript.Env) error) {
	guests, err := filepath.Abs("../../host/wasm/testdata")
	if err != nil {
		t.Fatal(err)
	}
	cache := t.TempDir()
	warm := sync.OnceValue(func() error {
		demo := exec.Command("tollgate", "demo")
		demo.Env = append(os.Environ(), "XDG_CACHE_HOME="+cache, "LocalAppData="+cache, "HOME="+cache)
		if out, err := demo.CombinedOutput(); err != nil {
			return fmt.Errorf("filling the compile cache: %w\n%s", err, out)
		}
		return nil
	})
	commands := map[string]func(*testscript.TestScript, bool, []string){"status": status, "call": callTool, "capture": capture, "sql": sql}
	return testscript.Params{Cmds: commands}, func(env *testscript.Env) error {
		for _, name := range []string{"XDG_CACHE_HOME", "LocalAppData", "HOME"} {
			env.Setenv(name, cache)
		}
		env.Setenv("TOLLGATE_CONFIG", filepath.Join(env.WorkDir, "tollgate.toml"))
		env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, "state-home"))
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		env.Setenv("GUESTS", guests)
		return warm()
	}
}

// status N COMMAND… runs a command that must exit with N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit status is %d, not %s", got, args[0])
	}
}

// call TOOL JSON is an agent that starts `tollgate serve`, makes one call and leaves. The answer is its stdout.
func callTool(ts *testscript.TestScript, _ bool, args []string) {
	serve := exec.Command("tollgate", "serve")
	serve.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "SYSTEMROOT", "HOME", "LocalAppData", "XDG_CACHE_HOME", "XDG_STATE_HOME", "TOLLGATE_CONFIG", "GORACE"} {
		serve.Env = append(serve.Env, name+"="+ts.Getenv(name))
	}
	serve.Stderr = ts.Stderr()
	requests, err := serve.StdinPipe()
	ts.Check(err)
	answers, err := serve.StdoutPipe()
	ts.Check(err)
	ts.Check(serve.Start())
	fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", args[0], args[1])
	answer, err := bufio.NewReader(answers).ReadString('\n')
	requests.Close()
	ts.Check(errors.Join(err, serve.Wait()))
	fmt.Fprint(ts.Stdout(), answer)
}

// capture NAME REGEXP sets a variable to the first group that matches in stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %#q in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// sql FILE STATEMENT edits a database behind the gateway's back.
func sql(ts *testscript.TestScript, _ bool, args []string) {
	db, err := sqlite3.Open(ts.MkAbs(args[0]))
	ts.Check(err)
	ts.Check(errors.Join(db.Exec(args[1]), db.Close()))
}
