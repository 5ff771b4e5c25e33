package plugins_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// A disk is a scratch folder, by its real path with forward slashes.
type disk string

// newDisk makes a folder for each entry that ends in /, a link for "name -> target", and else a file.
func newDisk(t testing.TB, entries ...string) disk {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	d := disk(filepath.ToSlash(top))
	for _, entry := range entries {
		name, target, link := strings.Cut(entry, " -> ")
		name = string(d) + "/" + name
		err := os.MkdirAll(filepath.Dir(name), 0o700)
		switch {
		case err != nil, strings.HasSuffix(name, "/"):
		case link:
			if err := os.Symlink(filepath.FromSlash(d.expand(target)), name); err != nil {
				testenv.Missing(t, "links cannot be made: "+err.Error())
			}
		default:
			err = os.WriteFile(name, []byte(entry), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return d
}

// expand writes the folder's path in place of each @.
func (d disk) expand(text string) string { return strings.ReplaceAll(text, "@", string(d)) }
