package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/protect"
)

// A fixture is a sandbox at top/root, with the gateway's state and config inside it.
type fixture struct {
	*Server
	t   *testing.T
	top string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t}
	var err error
	f.top, err = filepath.EvalSymlinks(t.TempDir())
	f.must(err)
	f.must(os.MkdirAll(f.path("own/state"), 0o700))
	f.put("own/tollgate.toml", "secret")
	f.put("a.txt", "one\n")
	f.put("../outside.txt", "outside")
	own := protect.New(f.path("own/state"), f.path("own/tollgate.toml"), f.path("later/cache"))
	f.Server, err = Open(f.path("."), func() *protect.Set { return own })
	f.must(err)
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.top, "root", name) }

func (f *fixture) put(name, content string) {
	f.t.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.must(os.WriteFile(f.path(name), []byte(content), 0o755))
}

func (f *fixture) holds(name, want string) {
	f.t.Helper()
	if got, err := os.ReadFile(f.path(name)); err != nil || string(got) != want {
		f.t.Errorf("%s holds %.100q (%v), want %q", name, got, err, want)
	}
}

func newCall(tool, arguments string) *call.Call {
	return &call.Call{Target: &call.Target{Name: tool}, Arguments: jsontree.MustParse(arguments)}
}

type result struct {
	text, meta string
	failed     bool
}

func (f *fixture) call(tool, arguments string) result {
	f.t.Helper()
	answer, err := f.Call(f.t.Context(), newCall(tool, arguments), nil)
	f.must(err)
	v, err := jsontree.Parse(answer.JSON)
	f.must(err)
	return result{v.Get("content").First().Get("text").AsString(), string(v.Get("_meta", "tollgate/sandbox").Raw()), v.Get("isError").Exists()}
}

func (f *fixture) fails(tool, arguments, want string) {
	f.t.Helper()
	if got := f.call(tool, arguments); !got.failed || !strings.Contains(got.text, want) || strings.Contains(got.text, f.top) {
		f.t.Errorf("%s %s = %.200v, want an error with %q and no path of the host", tool, arguments, got, want)
	}
}

func TestFileTools(t *testing.T) {
	f := newFixture(t)
	f.must(os.Symlink(f.path("a.txt"), f.path("link")))
	for _, step := range []struct{ tool, arguments, text, meta string }{
		{listFiles, `{}`, "a.txt\nlink\nown", `{"path":".","count":3}`},
		{writeFile, `{"path":"new/deep/é.txt","content":"é\n"}`, `Wrote 3 bytes to "new/deep/é.txt".`, `{"path":"new/deep/é.txt","bytes":3}`},
		{readFile, `{"path":"./new//deep/é.txt"}`, "é\n", `{"path":"new/deep/é.txt","bytes":3}`},
		{listFiles, `{"path":"new/deep/"}`, "é.txt", `{"path":"new/deep","count":1}`},
		{listFiles, `{"path":"own"}`, "state\ntollgate.toml", `{"path":"own","count":2}`},
		{writeFile, `{"path":"link","content":""}`, `Wrote 0 bytes to "a.txt".`, `{"path":"a.txt","bytes":0}`},
		{readFile, `{"path":"link"}`, "", `{"path":"a.txt","bytes":0}`},
		{writeFile, `{"path":"own/state-old","content":"x"}`, `Wrote 1 bytes to "own/state-old".`, `{"path":"own/state-old","bytes":1}`},
	} {
		if got, want := f.call(step.tool, step.arguments), (result{text: step.text, meta: step.meta}); got != want {
			t.Errorf("%s %s = %+v, want %+v", step.tool, step.arguments, got, want)
		}
	}
}

func TestDenials(t *testing.T) {
	f := newFixture(t)
	f.put(".git/config", "")
	for name, target := range map[string]string{
		"out": "..", "dangling": "../new.txt", "conf": "own/tollgate.toml", "st": "own/state", "loop": "loop", "g": ".git",
	} {
		f.must(os.Symlink(target, f.path(name)))
	}
	f.must(os.Link(f.path("own/tollgate.toml"), f.path("hard")))
	denied := func(tool, arguments, want string) {
		t.Helper()
		if err := f.Vet(newCall(tool, arguments)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Vet(%s %s) = %v, want %q", tool, arguments, err, want)
		}
		f.fails(tool, arguments, want)
	}
	denied("delete_file", `{}`, "no tool")
	denied(runSafeCommand, `{"command":"git status"}`, "git-diff-stat, git-status, python-version")
	denied(readFile, `{}`, "needs")
	denied(writeFile, `{"path":"x"}`, "needs")
	denied(readFile, `{"path":"a.txt","Path":"b"}`, "no argument")
	denied(listFiles, `{"path":null}`, "string")
	for path, want := range map[string]string{
		``: "blank", ` \t`: "blank", `a\u0000`: "NUL", `/a.txt`: "absolute", `\\a`: "absolute", `c:a`: "absolute", `C:\\a`: "absolute",
		`~/a`: "home", `own/../a.txt`: "from the sandbox's root down", `own\\..\\a.txt`: "root down", `out/outside.txt`: "leads out",
		`dangling`: "leads out", `loop`: "loop", `conf`: "own files", `hard`: "own files", `st/new`: "own files", `OWN/State`: "own files",
	} {
		denied(listFiles, `{"path":"`+path+`"}`, want)
		denied(readFile, `{"path":"`+path+`"}`, want)
		denied(writeFile, `{"path":"`+path+`","content":"x"}`, want)
	}
	for path, want := range map[string]string{
		"own": "folder", ".": "folder", "new/": "folder", "later": "on the way", ".GIT/x": ".git,", "sub/.git": ".git,", "g/config": ".git,",
	} {
		denied(writeFile, `{"path":"`+path+`","content":"x"}`, want)
	}
	f.holds("own/tollgate.toml", "secret")
	f.holds("../outside.txt", "outside")
}

func TestToolErrorsAreNotDenials(t *testing.T) {
	f := newFixture(t)
	f.put("binary", "\xff")
	f.put("large", strings.Repeat("x", maxText+1))
	f.put("locked", "kept")
	f.must(os.Chmod(f.path("locked"), 0o444))
	for _, c := range [][3]string{
		{readFile, `{"path":"missing"}`, "missing"},
		{readFile, `{"path":"own"}`, "not a regular file"},
		{readFile, `{"path":"binary"}`, "UTF-8"},
		{readFile, `{"path":"large"}`, "10 MiB"},
		{listFiles, `{"path":"a.txt"}`, "not a folder"},
		{writeFile, `{"path":"a.txt/b","content":""}`, "not a folder"},
		{writeFile, `{"path":"a.txt","content":"\ud800"}`, "surrogate"},
		{writeFile, `{"path":"locked","content":""}`, "read-only"},
	} {
		f.must(f.Vet(newCall(c[0], c[1])))
		f.fails(c[0], c[1], c[2])
	}
	f.holds("a.txt", "one\n")
}

func TestLargestFileFitsAMessage(t *testing.T) {
	f := newFixture(t)
	f.put("worst", strings.Repeat("\x01", maxText))
	if got := f.call(readFile, `{"path":"worst"}`); len(got.text) != maxText {
		t.Errorf("read %d bytes", len(got.text))
	}
}

func TestWriteLeavesAHardLinkedFileAlone(t *testing.T) {
	f := newFixture(t)
	f.must(os.Link(f.path("../outside.txt"), f.path("hard")))
	f.call(writeFile, `{"path":"hard","content":"new"}`)
	f.holds("hard", "new")
	f.holds("../outside.txt", "outside")
}

// Each name here was harmless when it was vetted, and is a link by the time that it is opened.
func TestLinksMadeAfterVetting(t *testing.T) {
	f := newFixture(t)
	f.must(os.Symlink("own", f.path("folder")))
	f.must(os.Symlink("own/tollgate.toml", f.path("soft")))
	f.must(os.Link(f.path("own/tollgate.toml"), f.path("hard")))
	for _, path := range []string{filepath.Join("folder", "tollgate.toml"), "soft", "hard"} {
		if text, err := f.read(path, new(metadata)); err == nil {
			t.Errorf("read %q through %s", text, path)
		}
		_, _ = f.write(path, []byte("changed"), new(metadata))
		f.holds("own/tollgate.toml", "secret")
	}
}

func TestOpenRefuses(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"missing", "a.txt", "own/state"} {
		if _, err := Open(f.path(name), f.own); err == nil || !strings.Contains(err.Error(), "set `sandbox`") {
			t.Errorf("Open(%s) = %v", name, err)
		}
	}
}

func TestTools(t *testing.T) {
	listed, _ := newFixture(t).Tools(t.Context())
	for _, tool := range listed {
		name := tool.Get("name").AsString()
		if call.NewTool("s", call.Digest{}, name, tool).ReadOnly == (name == writeFile) {
			t.Errorf("%s has the wrong readOnlyHint", name)
		}
	}
	offered := 0
	for name := range listed[3].Get("inputSchema", "properties", "command", "enum").Children() {
		if offered++; commands[name.AsString()] == nil {
			t.Errorf("no command %s", name.Raw())
		}
	}
	if len(listed) != 4 || offered != len(commands) {
		t.Errorf("%d tools and %d commands are listed", len(listed), offered)
	}
}
