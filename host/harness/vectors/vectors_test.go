package vectors_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/harness/vectors"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func run(t *testing.T, path string) []vectors.Failure {
	t.Helper()
	binary, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	failures, err := vectors.Run(t.Context(), binary)
	if err != nil {
		t.Fatal(err)
	}
	return failures
}

func TestBuiltGuestPasses(t *testing.T) {
	for _, failure := range run(t, "../../wasm/testdata/conformance.wasm") {
		t.Error(failure)
	}
}

// buildC builds the C SDK's guest with one change to the header.
func buildC(t *testing.T, old, replacement string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"tollgate.h", "conformance.c"} {
		source, err := os.ReadFile(filepath.Join("../../../sdk/c", name))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(string(source), old, replacement, 1)), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	build := exec.Command(testenv.Need(t, "clang"), "--target=wasm32", "-O1", "-Wall", "-Wextra", "-Werror", "-nostdlib", "-mbulk-memory",
		"-Wl,--no-entry", "-o", "guest.wasm", "conformance.c")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "guest.wasm")
}

func TestCSDKPassesWithATinyArena(t *testing.T) {
	for _, failure := range run(t, buildC(t, "(256 << 10)", "16")) {
		t.Error(failure)
	}
}

func TestAFaultySDKFails(t *testing.T) {
	for failing, change := range map[string][2]string{
		"long string": {"uint32_t len = (uint32_t)found;", "uint32_t len = (uint32_t)found > 4096 ? 4096 : (uint32_t)found;"},
		"1e2 = 100":   {"gap += a.point - b.point;", ""},
	} {
		failures := run(t, buildC(t, change[0], change[1]))
		if !slices.ContainsFunc(failures, func(f vectors.Failure) bool { return f.Name == failing }) {
			t.Errorf("%q is not among the failures: %v", failing, failures)
		}
	}
}
