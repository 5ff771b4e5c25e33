// Package sdktest finds and runs the programs that tests of guests need. A missing one skips the test, but fails it in CI.
package sdktest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

var programs = map[string][]string{
	"rust": {"cargo", "rustc"}, "c": {"clang"}, "zig": {"zig"}, "assemblyscript": {"asc"}, "rego": {"opa"},
}

// Need ends the test unless a guest in this language can be built from what is on PATH.
func Need(t testing.TB, language string) {
	t.Helper()
	for _, program := range programs[language] {
		testenv.Need(t, program)
	}
	if language != "rust" {
		return
	}
	const target = "wasm32-unknown-unknown"
	folder, _ := exec.Command("rustc", "--print", "target-libdir", "--target", target).Output() // a failure names no folder
	if _, err := os.Stat(strings.TrimSpace(string(folder))); err != nil {
		testenv.Missing(t, "the rustc on PATH lacks the target "+target)
	}
}

// Run returns the output of a command that must succeed in dir.
func Run(t testing.TB, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// DependOn makes go test forget its result when a file in these folders changes. It cannot see what a compiler reads.
func DependOn(folders ...string) {
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error { // listing them is enough
			if err == nil && (entry.Name() == "node_modules" || entry.Name() == "target") {
				return fs.SkipDir
			}
			return nil
		})
	}
}

// Tollgate builds the command from the checkout at root, and returns its path.
func Tollgate(t testing.TB, root string) string {
	t.Helper()
	for _, folder := range []string{"abi", "cmd/tollgate", "host", "internal", "plugins", "sdk"} {
		DependOn(filepath.Join(root, folder))
	}
	binary := filepath.Join(t.TempDir(), "tollgate.exe") // Windows needs the suffix, and no other system minds it
	Run(t, root, "go", "build", "-buildvcs=false", "-o", binary, "./cmd/tollgate")
	return binary
}

// Home returns an environment with a home folder of its own, so that a test leaves the user's cache and state alone.
func Home(t testing.TB) []string {
	home := t.TempDir()
	return []string{"HOME=" + home, "USERPROFILE=" + home, "LocalAppData=" + home, "AppData=" + home, "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}
}
