package main

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
	"github.com/tollgate-mcp/tollgate/plugins"
)

func TestModuleMatchesItsSource(t *testing.T) {
	if runtime.Version() != toolchain {
		testenv.Missing(t, "std.wasm is built with "+toolchain+", and this is "+runtime.Version())
	}
	file := filepath.Join(t.TempDir(), "std.wasm")
	if err := build(file); err != nil {
		t.Fatal(err)
	}
	built, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(built, plugins.Standard) {
		t.Error("plugins/std.wasm is not what its source builds: run `go generate ./plugins`")
	}
}
