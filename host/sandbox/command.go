package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/protect"
)

var commands = map[string]func(*Server, context.Context) (outcome, error){
	"python-version": (*Server).pythonVersion,
	// To look into a submodule, git would start another git, which obeys that submodule's config.
	"git-status": func(s *Server, ctx context.Context) (outcome, error) {
		return s.git(ctx, "status", "--ignore-submodules=all")
	},
	"git-diff-stat": func(s *Server, ctx context.Context) (outcome, error) {
		return s.git(ctx, "diff", "--stat", "--ignore-submodules=all")
	},
}

// An outcome is what a program left when it ended by itself.
type outcome struct {
	stdout, stderr output
	exitCode       int
}

func (o outcome) text() string { return strings.TrimSpace(o.stdout.String() + o.stderr.String()) }

func (s *Server) run(ctx context.Context, name string, meta *metadata) (string, error) {
	meta.Command = name
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeLimit, fmt.Errorf("it was stopped at the limit of %v", s.timeLimit))
	defer cancel()
	result, err := commands[name](s, ctx)
	if err != nil {
		return "", fmt.Errorf("%s failed: %w", name, err)
	}
	meta.ExitCode = &result.exitCode
	if result.exitCode != 0 {
		return "", fmt.Errorf("%s ended with exit code %d:\n%s", name, result.exitCode, result.text())
	}
	return result.text(), nil
}

func (s *Server) pythonVersion(ctx context.Context) (outcome, error) {
	python, err := s.find("python", "python3")
	if err != nil {
		return outcome{}, err
	}
	return python.run(ctx, "--version")
}

// A program is ready to run with nothing of the gateway's environment, and no home.
type program struct {
	path, dir string
	env       []string
}

// find returns the first of names that is on PATH. It passes over all that is relative,
// in the root, or reached by a link in the root, and keeps those from the program's own PATH too.
func (s *Server) find(names ...string) (program, error) {
	root := protect.New(s.dir)
	var folders []string
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if place, err := root.Resolve(folder); err == nil && place.Directory && !place.Protected {
			folders = append(folders, place.Real)
		}
	}
	for _, name := range names {
		for _, folder := range folders {
			path, err := exec.LookPath(filepath.Join(folder, name))
			if err != nil {
				continue
			}
			if place, err := root.Resolve(path); err == nil && !place.Protected {
				return program{
					path: path,
					// A version manager's shim obeys files such as .python-version in its working folder and above.
					dir: filepath.VolumeName(path) + string(filepath.Separator),
					env: []string{"PATH=" + strings.Join(folders, string(filepath.ListSeparator)), "HOME=" + os.DevNull, "LC_ALL=C"},
				}, nil
			}
		}
	}
	return program{}, fmt.Errorf("%s is not on tollgate's PATH outside the sandbox: install it there", names[0])
}

func (p program) run(ctx context.Context, args ...string) (outcome, error) {
	var result outcome
	cmd := exec.CommandContext(ctx, p.path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.env, &result.stdout, &result.stderr
	cmd.WaitDelay = time.Second
	cancelWithChildren(cmd)
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		result.exitCode, err = exit.ExitCode(), nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

const maxOutput = 1 << 20

// An output keeps the start of what is written to it.
type output struct {
	kept    []byte
	dropped int
}

func (o *output) Write(p []byte) (int, error) {
	n := min(len(p), maxOutput-len(o.kept))
	o.kept, o.dropped = append(o.kept, p[:n]...), o.dropped+len(p)-n
	return len(p), nil
}

func (o output) String() string {
	if o.dropped > 0 {
		return fmt.Sprintf("%s\n[%d more bytes are left out]\n", o.kept, o.dropped)
	}
	return string(o.kept)
}
