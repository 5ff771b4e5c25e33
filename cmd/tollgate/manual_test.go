//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// TestManual follows each page as a reader would. The script testdata/manual/PAGE.txtar sets the scene, with these commands
// besides those of TestScripts. TEXT picks the first block that holds it. $NL is a line break.
//
//	follow [TEXT…]         Run these blocks, or all that are left, in one shell. A block whose first line names a file is written
//	                       there. What a console block shows must be printed, and so must each line of comment in an sh block.
//	start PATTERN TEXT     Run a block that never ends, until it has printed PATTERN. It goes on until the script ends.
//	save TEXT FILE         Write a block to a file.
//	printed TEXT           Find a block in stdout.
//	stand OLD NEW          Take NEW for OLD in the blocks from here on.
//	attend                 Give the next shell a terminal on which yes is typed.
//	need PROGRAM…          Skip without these, except in CI.
//	port NAME              Set a variable to a free port.
//	receive NAME ANSWER    Set a variable to the URL of a server that adds each body to the file NAME, and answers with the file ANSWER.
//	postgres               Start a server, and set PGHOST and the like.
//
// The script then fails for each block that it has not used, unless that is a config or has a comment that excuses it.
func TestManual(t *testing.T) {
	params, shared := scriptParams(t)
	scripts, pages := t.TempDir(), map[string]*page{}
	for _, p := range readPages(t) {
		name := strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(p.path, "docs/"), ".md"), "/README"), "/", "-")
		script, err := txtar.ParseFile(filepath.Join("testdata/manual", name+".txtar"))
		if os.IsNotExist(err) {
			script, err = new(txtar.Archive), nil
		}
		must(t, err)
		script.Comment, pages[name] = append(script.Comment, "whole\n"...), p
		must(t, os.WriteFile(filepath.Join(scripts, name+".txtar"), txtar.Format(script), 0o600))
	}
	root, err := filepath.Abs(repository)
	must(t, err)
	toolchains := toolchainVariables(t)
	params.Dir = scripts
	params.Setup = func(env *testscript.Env) error {
		err := shared(env)
		env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
		env.Setenv("REPOSITORY", root)
		env.Setenv("NL", "\n")
		env.Vars = append(env.Vars, toolchains...)
		env.Values[readerKey{}] = &reader{page: pages[strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")], t: env.T().(testing.TB)}
		return cmp.Or(err, os.MkdirAll(env.Getenv("HOME"), 0o700))
	}
	for name, do := range map[string]func(*reader, []string){
		"follow": (*reader).follow, "start": (*reader).start, "save": (*reader).save, "printed": (*reader).printed, "whole": (*reader).whole,
		"port": (*reader).port, "receive": (*reader).receive, "postgres": (*reader).postgres,
		"stand":  (*reader).stand,
		"attend": func(r *reader, _ []string) { r.attended = true },
		"need": func(r *reader, programs []string) {
			for _, program := range programs {
				testenv.Need(r.t, program)
			}
		},
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, _ bool, args []string) {
			r := ts.Value(readerKey{}).(*reader)
			r.TestScript = ts
			do(r, args)
		}
	}
	testscript.Run(t, params)
}

// toolchainVariables lets compilers find their caches from another HOME.
func toolchainVariables(t *testing.T) (variables []string) {
	names := []string{"GOCACHE", "GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	must(t, err)
	for i, value := range strings.Split(string(values), "\n")[:len(names)] {
		variables = append(variables, names[i]+"="+value)
	}
	return append(variables, "GOPROXY=off", "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
}

type readerKey struct{}

// A reader follows one page.
type reader struct {
	*testscript.TestScript
	*page
	t        testing.TB
	stands   []string // old and new texts, the latest first
	attended bool
}

func (r *reader) find(text string) *block {
	i := slices.IndexFunc(r.blocks, func(b *block) bool { return strings.Contains(b.text, text) })
	if i < 0 {
		r.Fatalf("no block of %s holds %q", r.path, text)
	}
	return r.blocks[i]
}

// stand stops at a text that the page has lost, or the example's own host or folder would be used.
func (r *reader) stand(args []string) {
	r.find(args[0])
	r.stands = append(args[:2:2], r.stands...)
}

// take marks a block as followed, and returns it with the stand-ins.
func (r *reader) take(text string) block {
	r.find(text).followed = true
	b := *r.find(text)
	b.text = strings.NewReplacer(r.stands...).Replace(b.text)
	return b
}

func (r *reader) save(args []string) {
	r.Check(os.WriteFile(r.MkAbs(args[1]), []byte(r.take(args[0]).text), 0o600))
}

func (r *reader) printed(args []string) {
	b, stdout := r.take(args[0]), r.ReadFile("stdout")
	if b.language == "json" && !holdsJSON(stdout, b.text) || b.language != "json" && !holdsLines(stdout, strings.Split(b.text, "\n")) {
		r.Fatalf("%s:%d shows this, which was not printed:\n%s", r.path, b.line, b.text)
	}
}

func (r *reader) whole([]string) {
	var faults string
	for _, b := range r.blocks {
		switch {
		case b.runBy != "":
			runner := r.ReadFile(filepath.Join(r.Getenv("REPOSITORY"), b.runBy))
			for line := range strings.Lines(b.text) {
				if command, _, _ := strings.Cut(line, " #"); !strings.Contains(runner, r.path) && !strings.Contains(runner, strings.TrimSpace(command)) {
					faults += fmt.Sprintf("\n%s:%d: %s neither reads the page nor has %q", r.path, b.line, b.runBy, command)
				}
			}
		case !b.followed && !b.isConfig() && b.notRun == "":
			faults += fmt.Sprintf("\n%s:%d: nothing runs this block: follow it in testdata/manual, or put <!-- not run: WHY --> above it", r.path, b.line)
		}
	}
	if faults != "" {
		r.Fatalf("%s", faults)
	}
}
