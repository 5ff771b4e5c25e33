package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host"
)

func TestEachWriteIsACommitAndOldStatesCanBeRead(t *testing.T) {
	c := overStdio(t, folder(t, `default = "deny"`, `default = "allow"`))
	const exact = `{"n": 12345678901234567890.10, "none": null, "a/b~": "<é>"}`
	first := c.must("set", object{"ref": "main", "path": "apps/web", "value": document(exact), "intent_category": "Checkpoint", "intent_description": "first", "reasoning": "why", "confidence": 0.5})
	c.expect(c.commits()[0], fmt.Sprintf(`{"commit_id": "c1", "parent": "c0", "time": %q, "author": "local", "changes": 1,
		"intent_category": "Checkpoint", "intent_description": "first", "reasoning": "why", "confidence": 0.5}`, first["time"]))
	c.expect(c.get("/apps/web/a~1b~0"), `"<é>"`)
	c.must("set", at("/apps/web/n", "null"))
	c.expect(c.get("/apps/web/n"), "null")
	c.must("delete", object{"path": "/apps/web"})
	for i := range 9 {
		c.must("set", at("/count", fmt.Sprint(i)))
	}
	c.expect(c.get("/"), `{"apps": {}, "count": 8}`)
	c.expect(c.must("get", object{"ref": "c1", "path": "/apps/web"})["value"], exact)
	c.expect(c.must("get", object{"ref": "c0", "path": "/"})["value"], "{}")
	for want, arguments := range map[string]object{"c12 10": nil, "c12 2": {"limit": 2}, "c3 3": {"ref": "c3"}} {
		if log := c.must("log", arguments)["commits"].([]any); fmt.Sprint(log[0].(object)["commit_id"], " ", len(log)) != want {
			t.Errorf("the log of %v is %v", arguments, log)
		}
	}
}

func TestABadWriteSaysWhyAndChangesNothing(t *testing.T) {
	c := overStdio(t, folder(t))
	c.must("set", at("/", seed))
	for cause, arguments := range map[string]object{
		"the root is an object": at("/", "1"),
		"no object or list":     at("/name/a", "1"),
		"no position":           at("/list/4", "1"),
		"levels deep":           at("/a", strings.Repeat("[", 70)+"1"+strings.Repeat("]", 70)),
		"over 4 MiB":            {"path": "/a", "value": strings.Repeat("x", maxState)},
		"ref":                   {"ref": "c0", "path": "/a", "value": 1},
		"confidence":            {"path": "/a", "value": 1, "confidence": 2},
		"intent_description":    {"path": "/a", "value": 1, "intent_description": " "},
	} {
		c.refused("set", arguments, cause)
	}
	c.refused("delete", object{"path": "/list/3"}, "nothing at /list/3")
	c.refused("get", object{"ref": "c2", "path": "/"}, "no ref")
	c.expect(len(c.commits()), "1")
}

func TestASpeculationIsUnseenUntilItIsPromoted(t *testing.T) {
	c := overStdio(t, folder(t))
	c.must("set", at("/", seed))
	c.expect(c.must("speculate", object{"from": "main", "label": "rename"}), `{"handle_id": 1}`)
	c.modify(1, `/name="api"`)
	c.speculate("/list/1")
	c.refused("spec_modify", object{"handle_id": 1, "operations": document(`[{"op": "set", "path": "/a", "value": 1}, {"op": "set", "path": "/name"}]`)}, "number 2")
	c.expect(c.must("compare", object{"handle_ids": []int{1, 2}})["speculations"], `[
		{"handle": 1, "label": "rename", "changes": 1, "tokens": [], "diff": [{"op": "replace", "path": "/name", "old": "web", "value": "api"}]},
		{"handle": 2, "label": "", "changes": 1, "tokens": ["destructive"], "diff": [{"op": "remove", "path": "/list/1", "old": "b"}]}]`)
	c.expect(c.get("/"), seed)

	c.must("commit_spec", of(1))
	c.must("discard", of(2))
	c.expect([]any{c.get("/name"), c.get("/list/1")}, `["api", "b"]`)
	for handle := 1; handle <= 2; handle++ {
		c.refused("commit_spec", of(handle), "no open speculation")
		c.refused("discard", of(handle), "no open speculation")
		c.refused("compare", object{"handle_ids": []int{handle}}, "no open speculation")
	}
	c.expect(c.speculate("/a=1"), "3")
}

func TestOnlyItsOwnerChangesASpeculation(t *testing.T) {
	dir := folder(t)
	owner, other := overHTTP(t, dir), overStdio(t, dir)
	handle := owner.speculate("/a=1")
	other.expect(other.compare(handle)["changes"], "1")
	other.refused("spec_modify", object{"handle_id": handle, "operations": []object{{"op": "delete", "path": "/a"}}}, "another principal's")
	other.refused("commit_spec", of(handle), "another principal's")
	other.refused("discard", of(handle), "another principal's")
}

func TestHTTPNeedsTheAgentsToken(t *testing.T) {
	c := overHTTP(t, t.TempDir())
	c.must("set", at("/a", "1"))
	for _, token := range []string{"", c.tokens["reviewer"]} {
		transport := &mcp.StreamableClientTransport{Endpoint: c.url, HTTPClient: &http.Client{Transport: bearer(token)}}
		if _, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil); err == nil {
			t.Errorf("the token %q was let in", token)
		}
	}
}

func TestAllOutlivesARestartAndTwoServersLoseNothing(t *testing.T) {
	const marker = "MARKER-7f3a"
	dir := filepath.Join(t.TempDir(), "my graph+#1")
	first, second := overStdio(t, dir), overStdio(t, dir)
	handle := first.speculate(`/kept="` + marker + `"`)
	var writing sync.WaitGroup
	for i := range 20 {
		writing.Go(func() { []client{first, second}[i%2].try("set", object{"path": fmt.Sprint("/k", i), "value": marker}) })
	}
	writing.Wait()
	first.stop()
	second.stop()

	c := overStdio(t, dir)
	c.expect(c.must("commit_spec", of(handle))["commit_id"], `"c21"`)
	c.expect(len(c.get("/").(object)), "21")
	c.stop()
	if mode := value(os.Stat(filepath.Join(dir, "graph.db"))).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", mode)
	}
	value(0, filepath.WalkDir(filepath.Join(dir, "state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(value(os.ReadFile(path)), []byte(marker)) {
			t.Errorf("%s has a value of the state", path)
		}
		return err
	}))
	gateway := value(host.Open(t.Context(), filepath.Join(dir, "tollgate.toml"), host.Options{Tools: map[string][]host.Tool{"graph": nil}}))
	defer gateway.Close()
	if report := value(value(gateway.Owner()).Verify(t.Context())); !report.Valid {
		t.Errorf("the log is %+v", report)
	}
}

func TestADamagedDatabaseIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	file, text := filepath.Join(dir, "graph.db"), bytes.Repeat([]byte("precious"), 100)
	value(0, os.WriteFile(file, text, 0o600))
	if err := serve(t.Context(), dir, "", nil, nil, io.Discard); err == nil || !strings.Contains(err.Error(), "mend or move it") || !bytes.Equal(value(os.ReadFile(file)), text) {
		t.Errorf("starting gave %v", err)
	}
}
