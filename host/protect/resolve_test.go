package protect

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/internal/expect"
)

var must = expect.NoError

// tree makes files, and links written as "name -> target", in a new folder.
func tree(t testing.TB, entries ...string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(top, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if isLink {
			must(t, os.Symlink(strings.Replace(target, "TOP", top, 1), path))
		} else {
			must(t, os.WriteFile(path, nil, 0o644))
		}
	}
	return top
}

func TestResolve(t *testing.T) {
	top := tree(t, "etc/tollgate.toml", "own/state/key", "own/state-old/a", "work/a", "work/deep/b",
		"first/conf -> ../second/conf", "second/conf -> TOP/etc", "own/state/out -> ../../work/a",
		"work/st -> ../own/state", "work/dangling -> ../own/state/new/file", "short -> work/deep")
	for name, file := range map[string]string{"hard-config": "etc/tollgate.toml", "hard-key": "own/state/key", "hard-plain": "work/a"} {
		must(t, os.Link(filepath.Join(top, file), filepath.Join(top, name)))
	}
	s := New(top+"/first/conf/tollgate.toml", top+"/own/state", top+"/later/cache")
	for path, want := range map[string]Place{
		"work/a":            {Real: "work/a", Exists: true},
		"work//./deep/":     {Real: "work/deep", Exists: true, Directory: true},
		"work/deep/../a":    {Real: "work/a", Exists: true},
		"work/a/under":      {Real: "work/a/under"},
		"short/new/file":    {Real: "work/deep/new/file"},
		"none/../short/b":   {Real: "work/deep/b", Exists: true},
		"own/state-old/a":   {Real: "own/state-old/a", Exists: true},
		"hard-plain":        {Real: "hard-plain", Exists: true},
		"etc/tollgate.toml": {Real: "etc/tollgate.toml", Exists: true, Protected: true},
		"work/st":           {Real: "own/state", Exists: true, Directory: true, Protected: true},
		"work/dangling":     {Real: "own/state/new/file", Protected: true},
		"own/state/out":     {Real: "work/a", Exists: true, Protected: true},
		"hard-config":       {Real: "hard-config", Exists: true, Protected: true},
		"hard-key":          {Real: "hard-key", Exists: true, Protected: true},
		"LATER/Cache/x":     {Real: "LATER/Cache/x", Protected: true},
		"later":             {Real: "later", AboveProtected: true},
		"second":            {Real: "second", Exists: true, Directory: true, AboveProtected: true},
		"first/conf":        {Real: "etc", Exists: true, Directory: true, AboveProtected: true},
		".":                 {Real: ".", Exists: true, Directory: true, AboveProtected: true},
	} {
		want.Real = filepath.Join(top, want.Real)
		if got, err := s.Resolve(top + "/" + path); err != nil || got != want {
			t.Errorf("Resolve(%s) = %+v, %v; want %+v", path, got, err, want)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	top := tree(t, "work/deep/b", "short -> work/deep", "loop -> loop", "cafe\u0301 -> work", "\u212aey -> work", "locked/a")
	cases := map[string]string{
		top + "/loop/a": "loop", top + "/a\x00": "NUL", top + "/short/../a": "after a link", "a": "not absolute",
		top + strings.Repeat("/a", maxPath): "limit", top + "/none/" + strings.Repeat("a", 256): "limit", top + "/\xed\xa0\x80": "Unicode",
	}
	if runtime.GOOS == "linux" { // elsewhere the disk may join the two forms itself
		cases[top+"/caf\u00e9/new"], cases[top+"/Key/new"], cases["/proc/self"] = "take it for", "take it for", "/proc"
	}
	if os.Geteuid() > 0 {
		must(t, os.Chmod(top+"/locked", 0))
		defer func() { must(t, os.Chmod(top+"/locked", 0o755)) }()
		cases[top+"/locked/a"] = "permission"
	}
	for path, want := range cases {
		if got, err := New().Resolve(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Resolve(%.100q) = %+v, %v; want %q", path, got, err, want)
		}
	}
}

func TestResolveAgreesWithTheSystem(t *testing.T) {
	top := tree(t, "a/a/f", "a/f", "f", "l -> a/a", "a/l -> ../l/..", "a/a/l -> TOP/a/f", "a/m -> none")
	s := New()
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "f", "l", "m", ".", "..", ""}), 0, 6).Draw(t, "names")
		path := top + "/" + strings.Join(names, "/")
		place, err := s.Resolve(path)
		if err != nil && !strings.Contains(path, "..") {
			t.Fatal(err)
		}
		for _, reading := range []string{path, filepath.Clean(path)} {
			if want, missing := filepath.EvalSymlinks(reading); err == nil && missing == nil && (place.Real != want || !place.Exists) {
				t.Fatalf("%s leads to %s, not %+v", reading, want, place)
			}
		}
	})
}

func TestPathFact(t *testing.T) {
	top := tree(t, "home/state/key", "conf/a", "conf/link -> ../home/state")
	s := New(top + "/home/state")
	s.home = top + "/home"
	for arg, want := range map[string]string{
		"a":            `{"real":"TOP/conf/a","exists":true,"directory":false,"protected":false,"above_protected":false}`,
		"~":            `{"real":"TOP/home","exists":true,"directory":true,"protected":false,"above_protected":true}`,
		"~/state/new":  `{"real":"TOP/home/state/new","exists":false,"directory":false,"protected":true,"above_protected":false}`,
		top + "/conf/": `{"real":"TOP/conf","exists":true,"directory":true,"protected":false,"above_protected":false}`,
		"":             `{"error":"the path is empty","exists":false,"directory":false,"protected":false,"above_protected":false}`,
	} {
		got, err := s.PathFact(top + "/conf")([]byte(arg))
		if want = strings.Replace(want, "TOP", filepath.ToSlash(top), 1); err != nil || string(got) != want {
			t.Errorf("%q: got %s, %v; want %s", arg, got, err, want)
		}
	}
	for _, arg := range []string{"link/../a", "~ana/a"} {
		got, err := s.PathFact(top + "/conf")([]byte(arg))
		if fact := jsontree.MustParse(string(got)); err != nil || !fact.Get("error").Exists() || fact.Get("real").Exists() {
			t.Errorf("%q: got %s, %v", arg, got, err)
		}
	}
}

func BenchmarkResolve(b *testing.B) {
	top := tree(b, "project/src/main.go")
	s := New(top + "/state")
	for b.Loop() {
		_, _ = s.Resolve(top + "/project/src/main.go")
	}
}
