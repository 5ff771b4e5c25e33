// Package sdktest finds the compilers that tests of guests need. A missing one skips the test, but fails it in CI.
package sdktest

import (
	"os"
	"os/exec"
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
