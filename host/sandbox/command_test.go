//go:build unix

package sandbox

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// shell runs script in the root as its owner would. $MARK is a program that leaves a marker, and the root is also HOME.
func (f *fixture) shell(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.path(".")
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (f *fixture) prepare(script string) string {
	f.t.Helper()
	out, err := f.shell(script)
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (f *fixture) marked() bool { return os.Remove(f.path("../marker")) == nil }

func (f *fixture) command(name string) result {
	return f.call(runSafeCommand, `{"command":"`+name+`"}`)
}

func newShellFixture(t *testing.T) *fixture {
	testenv.Need(t, "sh")
	f := newFixture(t)
	f.put("../mark", "#!/bin/sh\n: > '"+f.path("../marker")+"'\nexit 1\n")
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") || name == "XDG_CONFIG_HOME" {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"MARK": f.path("../mark"), "HOME": f.path("."), "LC_ALL": "C", "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_AUTHOR_NAME": "a", "GIT_AUTHOR_EMAIL": "a@example.test", "GIT_COMMITTER_NAME": "a", "GIT_COMMITTER_EMAIL": "a@example.test",
	} {
		t.Setenv(name, value)
	}
	return f
}

const newRepository = `git init -qb main; echo own > .gitignore; echo b > b.txt; git add .; git commit -qm one; echo two > a.txt; `

func TestGitSaysWhatGitSays(t *testing.T) {
	testenv.Need(t, "git")
	for name, setup := range map[string]string{
		"no commit":   `git init -q; echo own > .git/info/exclude`,
		"changes":     newRepository + `echo n > new; echo s > staged; git add staged; git gc -q`,
		"sha256":      `git init -qb main --object-format=sha256; ` + newRepository,
		"split index": newRepository + `git update-index --split-index`,
		"file mode":   newRepository + `git config core.filemode false; chmod +x b.txt`,
		"ahead":       newRepository + `git remote add origin ../none; git update-ref refs/remotes/origin/main HEAD; git branch -qu origin/main; git commit -qam two`,
		"conflict":    newRepository + `git checkout -qb other; git commit -qam two; git checkout -q main; echo 3 > a.txt; git commit -qam 3; git merge other || true`,
		"detached":    newRepository + `git checkout -q --detach`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newShellFixture(t)
			f.prepare(setup)
			index, _ := os.ReadFile(f.path(".git/index"))
			status, diff := f.command("git-status"), f.command("git-diff-stat")
			if index != nil {
				f.holds(".git/index", string(index))
			}
			if want := (result{text: f.prepare("git status"), meta: `{"command":"git-status","exit_code":0}`}); status != want {
				t.Errorf("got %+v\nwant %+v", status, want)
			}
			if want := f.prepare("git diff --stat"); diff.failed || diff.text != want {
				t.Errorf("got %+v\nwant %s", diff, want)
			}
			if left, _ := os.ReadDir(f.path("own/state")); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestNothingInTheRootMakesGitRunAProgram(t *testing.T) {
	testenv.Need(t, "git")
	const (
		monitor  = `git config core.fsmonitor "$MARK"; `
		lazy     = `o=$(git rev-parse HEAD:a.txt); rm -f .git/objects/$(echo $o | cut -c1-2)/$(echo $o | cut -c3-); git config remote.o.promisor true; `
		noRepo   = "not a git repository"
		reported = "a.txt"
	)
	for name, c := range map[string]struct{ setup, control, want string }{
		"fsmonitor":       {monitor, "git status", reported},
		"external diff":   {`git config diff.external "$MARK"`, "git diff", reported},
		"textconv":        {`echo '* diff=x' > .gitattributes; git config diff.x.textconv "$MARK"`, "git diff", reported},
		"clean filter":    {`echo '* filter=x' > .gitattributes; git config filter.x.clean "$MARK"`, "git diff --stat", reported},
		"filter, info":    {`echo '* filter=x' > .git/info/attributes; git config filter.x.process "$MARK"`, "git diff --stat", reported},
		"include":         {`git config -f more core.fsmonitor "$MARK"; git config include.path ../more`, "git status", reported},
		"worktree config": {`git config extensions.worktreeConfig true; git config --worktree core.fsmonitor "$MARK"`, "git status", reported},
		"line break in a kept setting": {
			`git config core.eol "$(printf 'lf\nfsmonitor = %s' "$MARK")"; ` + monitor, "git status", reported},
		"hook":              {`cp "$MARK" .git/hooks/post-index-change; touch -t 200101010000 b.txt`, "git status", reported},
		"global config":     {`git config --global core.fsmonitor "$MARK"`, "git status", reported},
		"core.worktree":     {`git config core.worktree ../..; ` + monitor, "git status", reported},
		"commondir":         {`cp -R .git common; git config -f common/config core.fsmonitor "$MARK"; echo ../common > .git/commondir`, "git status", reported},
		"lazy fetch by ssh": {lazy + `git config remote.o.url host.invalid:x; git config core.sshCommand "$MARK"`, "git diff --stat", "unable to read"},
		"lazy fetch by ext": {lazy + `git config remote.o.url "ext::$MARK"; git config protocol.ext.allow always`, "git diff --stat", "unable to read"},
		"submodule": {`git init -q sub; cd sub; echo s > s; git add s; git commit -qm s; cd ..; git add sub
			printf '[submodule "sub"]\npath = sub\nignore = none\n' > .gitmodules; cd sub; ` + monitor, "git status", reported},
		".git file":        {monitor + `mv .git elsewhere; echo 'gitdir: elsewhere' > .git`, "git status", noRepo},
		".git link":        {monitor + `mv .git elsewhere; ln -s elsewhere .git`, "git status", noRepo},
		"bare layout":      {monitor + `git config core.worktree "$PWD"; mv .git/* .; rmdir .git`, "git status", noRepo},
		"repository above": {monitor + `mv .git ..`, "git status", noRepo},
		"alternates":       {monitor + `cp -R .git/objects ..; echo ../../../objects > .git/objects/info/alternates`, "git status", "borrows objects"},
		"git on PATH":      {`mkdir bin; cp "$MARK" bin/git`, "git status", reported},
	} {
		t.Run(name, func(t *testing.T) {
			f := newShellFixture(t)
			f.prepare(newRepository + c.setup)
			f.marked()
			t.Setenv("PATH", f.path("bin")+":"+os.Getenv("PATH"))
			status, diff := f.command("git-status"), f.command("git-diff-stat")
			if f.marked() {
				t.Error("the sandbox ran the marker")
			}
			if !strings.Contains(diff.text, c.want) || diff.failed != (c.want != reported) || c.want == reported && status.failed {
				t.Errorf("want %q, got %+v\n%+v", c.want, diff, status)
			}
			if out, _ := f.shell(c.control); !f.marked() {
				t.Errorf("plain git did not run the marker, so this proves nothing:\n%s", out)
			}
		})
	}
}

func TestConfigWrittenJustBeforeGitStarts(t *testing.T) {
	git := testenv.Need(t, "git")
	f := newShellFixture(t)
	f.prepare(newRepository)
	// This git loses the race every time: the config changes after all of the sandbox's own reading.
	f.put("../bin/git", "#!/bin/sh\n[ $1 = status ] && '"+git+"' config -f .git/config core.fsmonitor '"+f.path("../mark")+"'\nexec '"+git+"' \"$@\"\n")
	t.Setenv("PATH", f.path("../bin")+":"+os.Getenv("PATH"))
	if got := f.command("git-status"); got.failed || f.marked() {
		t.Errorf("failed, or ran the marker: %+v", got)
	}
	if f.prepare("'" + git + "' status"); !f.marked() {
		t.Error("plain git did not run the marker, so this proves nothing")
	}
}

func TestNothingInTheRootChoosesPython(t *testing.T) {
	for name, c := range map[string]struct{ setup, path string }{
		"relative entry":       {`cp "$MARK" python`, "."},
		"virtual environment":  {`mkdir -p .venv/bin; cp "$MARK" .venv/bin/python; echo 'home = .' > .venv/pyvenv.cfg`, "ROOT/.venv/bin"},
		"folder linked inward": {`mkdir bin; cp "$MARK" bin/python; ln -s root/bin ../in`, "ROOT/../in"},
		"file linked inward":   {`mkdir ../in; cp "$MARK" p; ln -s ../root/p ../in/python`, "ROOT/../in"},
		"link in the root":     {`mkdir ../other; cp "$MARK" ../other/python; ln -s ../other bin`, "ROOT/bin"},
		"shim, by folder":      {`echo "$MARK" > .python-version`, "/none"},
		"shim, by home":        {`echo "$MARK" > .tool-versions`, "/none"},
		"shim, by PATH":        {`mkdir bin; cp "$MARK" bin/manager`, "ROOT/bin"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newShellFixture(t)
			f.put("../shims/python", `#!/bin/sh
for file in .python-version "$HOME/.tool-versions"; do [ -f "$file" ] && read chosen < "$file" && exec "$chosen"; done
command -v manager && exec manager
echo Python 3; echo warning >&2`)
			f.prepare(c.setup)
			t.Setenv("PATH", strings.Replace(c.path, "ROOT", f.path("."), 1)+":"+f.path("../shims")+":/bin")
			t.Chdir(f.path("."))
			if got := f.command("python-version"); got.text != "Python 3\nwarning" || f.marked() {
				t.Errorf("ran another program: %+v", got)
			}
			if out, _ := f.shell("python --version"); !f.marked() {
				t.Errorf("a shell did not run the marker, so this proves nothing:\n%s", out)
			}
		})
	}
}

func TestRealPython(t *testing.T) {
	testenv.Need(t, "python3")
	if got := newFixture(t).command("python-version"); got.failed || !strings.HasPrefix(got.text, "Python ") {
		t.Errorf("got %+v", got)
	}
}

func TestCommandLimits(t *testing.T) {
	f := newFixture(t)
	t.Setenv("PATH", f.path("../bin"))
	f.fails(runSafeCommand, `{"command":"python-version"}`, "not on tollgate's PATH")
	t.Setenv("PATH", f.path("../bin")+":/bin:/usr/bin")

	f.put("../bin/python", "#!/bin/sh\nhead -c 2000000 /dev/zero; echo broken >&2; exit 3")
	got := f.command("python-version")
	if !got.failed || got.meta != `{"command":"python-version","exit_code":3}` || !strings.HasSuffix(got.text, "[951424 more bytes are left out]\nbroken") {
		t.Errorf("got %s and %q", got.meta, got.text[max(0, len(got.text)-100):])
	}

	// The FIFO ends only when the shim's child has ended.
	f.must(syscall.Mkfifo(f.path("fifo"), 0o600))
	f.put("../bin/python", "#!/bin/sh\nsleep 600 > '"+f.path("fifo")+"' &\nwait")
	ended := make(chan error)
	go func() {
		fifo, err := os.Open(f.path("fifo"))
		if err == nil {
			_, err = io.ReadAll(fifo)
			fifo.Close()
		}
		ended <- err
	}()
	f.timeLimit = 2 * time.Second
	f.fails(runSafeCommand, `{"command":"python-version"}`, "stopped at the limit of 2s")
	select {
	case err := <-ended:
		f.must(err)
	case <-time.After(20 * time.Second):
		t.Error("the child lives on")
	}
}
