package scaffold_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/harness/scaffold"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
	"github.com/tollgate-mcp/tollgate/sdk/sdktest"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, text string, path ...string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(path...), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestNewBuildAndTest(t *testing.T) {
	testenv.Need(t, "sh")
	binary := sdktest.Tollgate(t, "../../..")
	for _, name := range scaffold.Names() {
		t.Run(name, func(t *testing.T) {
			sdktest.Need(t, name)
			t.Parallel()
			parent, home := t.TempDir(), sdktest.Home(t)
			dir := filepath.Join(parent, "my policy")
			tollgate := func(want string, args ...string) {
				t.Helper()
				cmd := exec.Command(binary, args...)
				cmd.Dir, cmd.Env = parent, home
				output, err := cmd.CombinedOutput()
				if got := string(output) + cmd.ProcessState.String(); !strings.Contains(got, want) {
					t.Fatalf("%v gives %v, and not %q:\n%s", args, err, want, got)
				}
			}
			tollgate("exit status 0", "plugin", "new", "--lang", name, "my policy")
			output := sdktest.Run(t, parent, "env", "GOPROXY=off", "CARGO_NET_OFFLINE=true", "sh", "my policy/build.sh")
			if strings.Contains(output, "warning") {
				t.Errorf("the build warns:\n%s", output)
			}
			tollgate("7 cases passed\nexit status 0", "test", "my policy")

			tollgate("ecide", "plugin", "bench", "my policy/policy.wasm", "git_push", "--settings", `{"prefix": "a"}`, "--time", "1ms") // the build keeps names

			cases := read(t, dir, "policy_test.toml")
			write(t, strings.Replace(cases, `want = "review"`, `want = "allow"`, 1), dir, "policy_test.toml")
			tollgate("exit status 1", "test", "my policy")
			write(t, strings.Replace(cases, `prefix = "agent/"`, `prefix = 1`, 1), dir, "policy_test.toml")
			tollgate("set prefix to a text", "test", "my policy")

			_, command, _ := strings.Cut(read(t, dir, "build.sh"), "|| exit\n")
			if readme := read(t, dir, "README.md"); command == "" || !strings.Contains(readme, command) || strings.Contains(readme, "{{") {
				t.Errorf("the README does not show the command %q:\n%s", command, readme)
			}
		})
	}
}

func TestNothingIsWrittenIfAnyNameIsTaken(t *testing.T) {
	for _, name := range scaffold.Names() {
		language, err := scaffold.Find(name)
		if err != nil {
			t.Fatal(err)
		}
		files, err := language.Write(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			dir := t.TempDir()
			taken, _, _ := strings.Cut(file, "/")
			write(t, "mine", dir, taken)
			_, err := language.Write(dir)
			if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 || read(t, dir, taken) != "mine" {
				t.Errorf("%s over %s: got %v, and the folder holds %v", name, taken, err, entries)
			}
		}
	}
}
