package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const (
	checkout = "../.."
	// workDir lasts from run to run, so that the go command can skip what is up to date.
	workDir = ".work"
)

// buildProgram builds a package of the module in dir, and returns the program's path.
func buildProgram(dir, pkg string) (string, error) {
	return build(filepath.Base(pkg), nil, "go", "build", "-C", dir, "-buildvcs=false", pkg)
}

func buildStandin(name string) (string, error) { return buildProgram(".", "./standin/"+name) }

func buildGoGuest(name string) (string, error) {
	return build(name+".wasm", []string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-buildmode=c-shared", "-buildvcs=false", "./guest/"+name)
}

func buildCGuest(name string) (string, error) {
	return build(name+"-c.wasm", nil, "clang", "--target=wasm32", "-O2", "-nostdlib", "-mbulk-memory", "-Wl,--no-entry",
		"-I"+checkout+"/sdk/c", "guest/c/"+name+".c")
}

// build runs a compiler whose last argument is the source, and returns the path of its output.
func build(output string, env []string, command ...string) (string, error) {
	if _, err := os.Stat("standin"); err != nil {
		return "", fmt.Errorf("%w: run the bench from cmd/bench", err)
	}
	path, err := filepath.Abs(filepath.Join(workDir, "bin", output))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	cmd := exec.Command(command[0], slices.Insert(command[1:], len(command)-2, "-o", path)...)
	cmd.Env = append(os.Environ(), env...)
	if said, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s does not build: %w\n%s", output, err, said)
	}
	return path, nil
}
