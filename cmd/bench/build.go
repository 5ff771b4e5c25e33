package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	checkout = "../.."
	// workDir lasts from run to run, so that the go command can skip what is up to date.
	workDir = ".work"
	// output stands for the path of what a compiler makes.
	output = "{output}"
)

// buildProgram builds a package of the module in dir, and returns the program's path.
func buildProgram(dir, pkg string) (string, error) {
	return build(filepath.Base(pkg), nil, "go", "build", "-C", dir, "-buildvcs=false", "-o", output, pkg)
}

func buildStandin(name string) (string, error) { return buildProgram(".", "./standin/"+name) }

func buildGoGuest(name string) (string, error) {
	return build(name+".wasm", []string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-buildmode=c-shared", "-buildvcs=false", "-o", output, "./guest/"+name)
}

// buildCommandGuest has only the one source.
func buildCommandGuest(string) (string, error) {
	return build("command.wasm", []string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-buildvcs=false", "-o", output, "./guest/command")
}

// buildScriptGuest takes the compiler that `npm ci` installs in the SDK's folder, and names the SDK's abort as it imports that.
func buildScriptGuest(name string) (string, error) {
	const sdk = checkout + "/sdk/assemblyscript"
	if _, err := os.Stat(sdk + "/node_modules"); err != nil {
		return "", fmt.Errorf("asc in %s: %w", sdk, exec.ErrNotFound)
	}
	return build(name+"-assemblyscript.wasm", nil, "node", sdk+"/node_modules/assemblyscript/bin/asc.js", "guest/assemblyscript/"+name+".ts",
		"-O", "--runtime", "stub", "--use", "abort="+sdk+"/tollgate/index/abort", "-o", output)
}

func buildCGuest(name string) (string, error) {
	return build(name+"-c.wasm", nil, "clang", "--target=wasm32", "-O2", "-nostdlib", "-mbulk-memory", "-Wl,--no-entry",
		"-I"+checkout+"/sdk/c", "-o", output, "guest/c/"+name+".c")
}

// buildRustGuest has the settings of the project that plugin new writes.
func buildRustGuest(name string) (string, error) {
	const target = "--target=wasm32-unknown-unknown"
	libraries, _ := exec.Command("rustc", target, "--print=target-libdir").Output() // no answer names no folder
	if _, err := os.Stat(strings.TrimSpace(string(libraries))); err != nil {
		return "", fmt.Errorf("rustc with %s: %w", target, exec.ErrNotFound)
	}
	rustc := []string{"rustc", target, "--edition=2024", "-Copt-level=3", "-Coverflow-checks", "-o", output}
	sdk, err := build("libtollgate.rlib", nil, append(rustc, "--crate-type=rlib", "--crate-name=tollgate", checkout+"/sdk/rust/src/lib.rs")...)
	if err != nil {
		return "", err
	}
	return build(name+"-rust.wasm", nil, append(rustc, "--crate-type=cdylib", "-Clto", "-Cstrip=debuginfo", "-Clink-arg=-zstack-size=262144",
		"--extern=tollgate="+sdk, "guest/rust/"+name+".rs")...)
}

func buildZigGuest(name string) (string, error) {
	return build(name+"-zig.wasm", nil, "zig", "build-exe", "-target", "wasm32-freestanding", "-O", "ReleaseSafe", "-fno-entry", "-rdynamic",
		"--stack", "262144", "--dep", "tollgate", "-Mroot=guest/zig/"+name+".zig", "-Mtollgate="+checkout+"/sdk/zig/tollgate/root.zig", "-femit-bin="+output)
}

// built has the path of each output of this run.
var built = map[string]string{}

// build runs a compiler once, and returns the path of its output.
func build(name string, env []string, command ...string) (string, error) {
	if path, ok := built[name]; ok {
		return path, nil
	}
	if _, err := os.Stat("standin"); err != nil {
		return "", fmt.Errorf("%w: run the bench from cmd/bench", err)
	}
	path, err := filepath.Abs(filepath.Join(workDir, "bin", name))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	cmd := exec.Command(command[0])
	for _, arg := range command[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, output, path))
	}
	cmd.Env = append(os.Environ(), env...)
	if said, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s does not build: %w\n%s", name, err, said)
	}
	built[name] = path
	return path, nil
}
