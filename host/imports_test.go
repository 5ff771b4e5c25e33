package host_test

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const modulePrefix = "github.com/tollgate-mcp/tollgate/"

// importsUnder maps each package below a folder of the project to what it imports, tests aside.
func importsUnder(t *testing.T, folder string) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(".."), folder, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if entry.Name() == "testdata" || entry.Name() == "templates" {
			return fs.SkipDir
		}
		if p, _ := build.ImportDir(filepath.Join("..", dir), 0); len(p.GoFiles) > 0 {
			imports[dir] = p.Imports
		}
		return nil
	})
	if err != nil || len(imports) == 0 {
		t.Fatalf("no packages under %s: %v", folder, err)
	}
	return imports
}

func TestImportsPointDownTheArchitecturesList(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "Imports point down this list")
	table, _, _ = strings.Cut(table, "\n## ")
	place := map[string]int{}
	for _, row := range regexp.MustCompile(`(?m)^\|([^|]*)\|`).FindAllStringSubmatch(table, -1) {
		for _, name := range regexp.MustCompile("`(host[^`]*)`").FindAllStringSubmatch(row[1], -1) {
			place[name[1]] = len(place) + 1
		}
	}
	packages := importsUnder(t, "host")
	for name := range place {
		if _, ok := packages[name]; !ok {
			t.Errorf("the list has %s, which does not exist", name)
		}
	}
	for name, imports := range packages {
		if place[name] == 0 {
			t.Errorf("the list lacks %s", name)
		}
		for _, path := range imports {
			if other := strings.TrimPrefix(path, modulePrefix); place[other] != 0 && place[other] <= place[name] {
				t.Errorf("%s imports %s, which is listed before it", name, other)
			}
		}
	}
}

func TestPackagesKeepToWhatTheyMayImport(t *testing.T) {
	for folder, forbidden := range map[string]string{
		"sdk/go":      `^[^/]*\.`,                                // all but the standard library
		"host/policy": `^(os|os/.*|net|net/http|io/fs|syscall)$`, // no I/O of its own
		"examples":    `^` + modulePrefix + `(host|internal)/`,   // only the public API
	} {
		for name, imports := range importsUnder(t, folder) {
			for _, path := range imports {
				if regexp.MustCompile(forbidden).MatchString(path) && !strings.HasPrefix(path, modulePrefix+folder) {
					t.Errorf("%s imports %s", name, path)
				}
			}
		}
	}
}
