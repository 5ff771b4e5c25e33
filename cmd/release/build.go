package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const program = "./cmd/tollgate"

// A commit is what all targets' packages have in common.
type commit struct {
	version     string // with no "v"
	time        time.Time
	committer   string
	manPage     []byte
	completions map[string][]byte // by shell
}

// describe builds the binary for this machine, and asks it.
func describe(scratch string) (*commit, error) {
	binary, err := build(scratch, hostTarget)
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	c := &commit{version: strings.TrimPrefix(info.Main.Version, "v"), completions: map[string][]byte{}}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			c.time, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	if c.time.IsZero() {
		return nil, errors.New("the build was given no version: run this in a clone made by git, and not in a worktree or a copy")
	}
	ask := func(program string, args ...string) []byte {
		out, failure := output(nil, program, args...)
		err = errors.Join(err, failure)
		return out
	}
	c.committer, c.manPage = string(bytes.TrimSpace(ask("git", "log", "-1", "--format=%cn <%ce>"))), ask(binary, "man")
	for _, shell := range []string{"bash", "zsh", "fish"} {
		c.completions[shell] = ask(binary, "completion", shell)
	}
	return c, err
}

// settings overrides whatever in the builder's environment would change the binary.
func settings(target string) []string {
	system, arch, _ := strings.Cut(target, "/")
	return []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0", "GOFLAGS=-trimpath", "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off"}
}

func build(scratch, target string) (path string, err error) {
	if path = filepath.Join(scratch, target, "tollgate"); strings.HasPrefix(target, "windows/") {
		path += ".exe"
	}
	_, err = output(settings(target), "go", "build", "-ldflags=-s -w", "-o", path, program)
	return path, err
}

// licences joins those of Go and of each module in the binary, most of which ask to be passed on.
func licences(target string) ([]byte, error) {
	const format = "{{if .Standard}}Go {{context.GOROOT}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}"
	list, err := output(settings(target), "go", "list", "-deps", "-f", format, program)
	if err != nil {
		return nil, err
	}
	var all []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(list)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		before := len(all)
		for _, entry := range entries {
			if name := strings.ToUpper(entry.Name()); !entry.IsDir() && (strings.HasPrefix(name, "LICEN") || strings.HasPrefix(name, "NOTICE") || name == "COPYING") {
				all = fmt.Appendf(all, "== %s: %s\n\n%s\n", module, entry.Name(), source(filepath.Join(dir, entry.Name())))
			}
		}
		if len(all) == before {
			all = fmt.Appendf(all, "== %s\n\nIts licence is with its source, at that address.\n\n", module)
		}
	}
	return all, nil
}

func output(env []string, program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w", cmd, err)
	}
	return out, nil
}

func source(path string) []byte {
	content, err := os.ReadFile(path)
	if err != nil {
		log.Fatal("release: ", err)
	}
	return content
}
