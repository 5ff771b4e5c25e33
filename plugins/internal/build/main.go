// Build compiles the standard policies to the file that it is given, byte for byte the same on every machine.
package main

import (
	"fmt"
	"os"
	"os/exec"
)

// toolchain is the Go release that builds std.wasm. The go command fetches it if another is installed.
const toolchain = "go1.26.8"

func main() {
	if err := build(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func build(file string) error {
	cmd := exec.Command("go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=",
		"-o", file, "github.com/tollgate-mcp/tollgate/plugins/std")
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN="+toolchain, "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0",
		"GOFLAGS=-mod=readonly", "GOWORK=off", "GOWASM=", "GOEXPERIMENT=")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the standard policies with %s: %w\n%s", toolchain, err, output)
	}
	return nil
}
