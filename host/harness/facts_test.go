//go:build unix

package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/protect"
)

// A test with facts is worth something only if the made-up disk answers as a real one would.
func TestDiskAgreesWithTheRealOne(t *testing.T) {
	dir, err := filepath.EvalSymlinks(folder(t, "a_test.toml", plugin+`[facts.path]
"a/b/file" = {}
"a/empty" = { directory = true }
"link" = { real = "a/b" }
"a/b/up" = { real = ".." }
"dangling" = { real = "a/none" }
`+oneCase("a", "tool = 'x'; want = 'pass'")))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	var r reader
	for _, err := range []error{
		os.MkdirAll("a/b", 0o700), os.Mkdir("a/empty", 0o700), os.WriteFile("a/b/file", nil, 0o600),
		os.Symlink("a/b", "link"), os.Symlink("..", "a/b/up"), os.Symlink("a/none", "dangling"), r.read(filepath.Join(dir, "a_test.toml"), nil),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	realFact := protect.New().PathFact(dir)
	names := rapid.SampledFrom([]string{"a", "b", "file", "empty", "link", "up", "dangling", "none", ".", ".."})
	rapid.Check(t, func(t *rapid.T) {
		path := strings.Join(rapid.SliceOfN(names, 1, 6).Draw(t, "names"), "/")
		want, _ := realFact([]byte(path))
		got := r.disk.answer(dir, path)
		if fact := jsontree.MustParse(string(want)); fact.Get("error").Exists() && strings.Contains(string(got), `"error"`) {
			return
		} else if !means(got, fact) {
			t.Fatalf("%s is %s, want %s", path, got, want)
		}
	})
}
