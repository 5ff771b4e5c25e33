package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tailscale/hujson"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// TestInit runs the transcripts in testdata/init, each with a home of its own.
// $REMOTE is a server on loopback that wants the token "remote-s3cret".
func TestInit(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the transcripts spell paths and modes as Unix does")
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	server.AddTool(&mcp.Tool{Name: "search", InputSchema: map[string]any{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "found it"}}}, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer remote-s3cret" {
			http.Error(w, "sign in", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/init",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("CONFIG", filepath.Join(home, ".config", "tollgate", "tollgate.toml"))
			if runtime.GOOS != "linux" {
				env.Setenv("TOLLGATE_CONFIG", env.Getenv("CONFIG"))
			}
			env.Setenv("REMOTE", remote.URL)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.MkdirAll(home, 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "capture": capture, "fill": fill, "replace": replace, "mode": mode,
			"launch": launch,
		},
	})
}

// fill FILE puts the work folder and the remote server's address for @WORK and @REMOTE.
func fill(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.NewReplacer("@WORK", ts.Getenv("WORK"), "@REMOTE", ts.Getenv("REMOTE")).Replace(ts.ReadFile(args[0]))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}

// replace FILE OLD NEW edits a file, as its user would.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s has no %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+args[2]+after), 0o600))
}

// mode FILE MODE checks a file's mode, without following a link.
func mode(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Lstat(ts.MkAbs(args[0]))
	if ts.Check(err); !strings.HasPrefix(info.Mode().String(), args[1]) {
		ts.Fatalf("the mode is %v", info.Mode())
	}
}

// launch FILE ENTRY METHOD PARAMS starts an entry as a client does: in the working directory, with next to no
// environment but the entry's own, whose references it fills in. It prints the list of tools, and the answer.
func launch(ts *testscript.TestScript, _ bool, args []string) {
	type entry struct {
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env"`
		EnvFile string            `json:"envFile"`
		EnvVars []string          `toml:"env_vars"`
	}
	var file struct {
		Claude map[string]entry `json:"mcpServers" toml:"mcp_servers"`
		VSCode map[string]entry `json:"servers"`
	}
	if text := []byte(ts.ReadFile(args[0])); strings.HasSuffix(args[0], ".toml") {
		ts.Check(toml.Unmarshal(text, &file))
	} else {
		text, err := hujson.Standardize(text)
		ts.Check(errors.Join(err, json.Unmarshal(text, &file)))
	}
	e, ok := file.Claude[args[1]]
	if !ok {
		e = file.VSCode[args[1]]
	}
	cmd := exec.Command(e.Command, e.Args...)
	cmd.Dir, cmd.Stderr, cmd.Env = ts.MkAbs("."), ts.Stderr(), []string{"PWD=/stale", "CI=true"} // no notice on the desktop
	for _, name := range append(e.EnvVars, "PATH", "HOME", "GORACE") {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	if e.EnvFile != "" {
		cmd.Env = append(cmd.Env, strings.Fields(ts.ReadFile(strings.ReplaceAll(e.EnvFile, "${workspaceFolder}", cmd.Dir)))...)
	}
	for name, value := range e.Env {
		cmd.Env = append(cmd.Env, name+"="+os.Expand(value, func(ref string) string {
			ref, fallback, _ := strings.Cut(strings.TrimPrefix(ref, "env:"), ":-")
			if strings.HasPrefix(ref, "input:") {
				return "typed-" + ref[len("input:"):]
			}
			return cmp.Or(ts.Getenv(ref), fallback)
		}))
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	ts.Check(errors.Join(inErr, outErr, cmd.Start()))
	defer func() { ts.Check(errors.Join(in.Close(), cmd.Wait())) }()
	answers := bufio.NewScanner(out)
	for id, request := range [][2]string{
		{"initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"client","version":"1"}}`},
		{"tools/list", "{}"}, {args[2], args[3]},
	} {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, request[0], request[1])
		for answers.Scan() && mcptest.Parse(answers.Text()).Raw("/id") == "" { // a notification
		}
		if fmt.Fprintln(ts.Stdout(), answers.Text()); id == 0 {
			fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
		}
	}
}
