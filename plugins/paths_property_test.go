package plugins_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The system itself is the oracle: the test opens each allowed path, creating it if need be, and looks where that led.
func TestAllowedPathsAreInsideOnDisk(t *testing.T) {
	// Deep enough that the longest run of .. stays in the scratch folder.
	const top = "1/2/3/4/5/6/7/8/"
	_, facts := project(t)
	entries := []string{"proj/a/b/file", "proj/key/file", "proj-old/file", "out/a/file", "alias -> proj",
		"proj/up -> ..", "proj/out -> ../out", "proj/b -> a/b", "proj/a/out -> ../../out/a", "proj/a/b/a -> ../../key",
		"out/proj -> ../proj/a", "proj/gone -> ../out/new", "proj/a/gone -> b/new"}
	for i := range entries {
		entries[i] = top + entries[i]
	}
	home := newDisk(t, entries...).expand("@/" + top)
	root := home + "proj"
	p := standard(t, "paths", `{"arguments":["/path"],"roots":["`+root+`"],"base":"`+root+`","except":["**/key"],"match":"allow"}`, facts)

	names := rapid.SampledFrom([]string{"a", "b", "..", "file", "up", "out", "proj", "new", "key", "gone", "alias", "proj-old", ".", ""})
	starts := rapid.SampledFrom([]string{"./", root + "/", home + "alias/", home + "out/"})
	opened := 0
	rapid.Check(t, func(rt *rapid.T) {
		for range 30 {
			value := starts.Draw(rt, "start") + strings.Join(rapid.SliceOfN(names, 1, 5).Draw(rt, "names"), "/")
			if p.decide(t, writer, `{"path":`+strconv.Quote(value)+`}`).Verdict != allow {
				continue
			}
			if !filepath.IsAbs(value) {
				value = root + "/" + value
			}
			for _, reading := range []string{value, filepath.Clean(value)} { // as C reads it, and as Node does
				real, ok := open(reading)
				if !ok {
					continue
				}
				opened++
				rest, err := filepath.Rel(root, real)
				if err != nil || !filepath.IsLocal(rest) || slices.Contains(strings.Split(filepath.ToSlash(rest), "/"), "key") {
					rt.Fatalf("%s was allowed, and leads to %s", reading, real)
				}
			}
		}
	})
	if opened == 0 {
		t.Error("no path was both allowed and opened")
	}
}

// open returns where the system takes a path, and leaves the disk as it was.
func open(name string) (real string, ok bool) {
	if _, err := os.Stat(name); err != nil {
		if os.WriteFile(name, nil, 0o600) != nil {
			return "", false
		}
		defer func() { os.Remove(real) }()
	}
	real, err := filepath.EvalSymlinks(name)
	return real, err == nil
}
