//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// Each shell is typed at on a terminal. Once Tab has done its work, the line is turned into an echo and run.
func TestTabCompletesInEachShell(t *testing.T) {
	for shell, setup := range map[string]struct{ flag, load string }{
		"bash": {"--norc", "source <(tollgate completion bash)"},
		"zsh":  {"-f", "autoload compinit; compinit -uD; source <(tollgate completion zsh)"},
		"fish": {"--no-config", "tollgate completion fish | source"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(testenv.Need(t, shell), setup.flag)
			cmd.Dir = t.TempDir()
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TERM=dumb"}
			if err := os.WriteFile(filepath.Join(cmd.Dir, "mine.toml"), nil, 0o600); err != nil {
				t.Fatal(err)
			}
			terminal, err := pty.Start(cmd)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _, _, _ = terminal.Close(), cmd.Process.Kill(), cmd.Wait() }()
			go func() {
				for shown := make([]byte, 4096); ; {
					if _, err := terminal.Read(shown); err != nil {
						return
					}
				}
			}()
			typeAndAwait := func(keys, file string) (text []byte) {
				if _, err := terminal.WriteString(keys + " > " + file + "\r"); err != nil {
					t.Fatal(err)
				}
				mcptest.Eventually(t, file, func() bool { text, _ = os.ReadFile(filepath.Join(cmd.Dir, file)); return len(text) > 0 })
				return text
			}
			typeAndAwait(setup.load+"; echo yes", "loaded")
			const home, end = "\x01", "\x05"
			line := typeAndAwait("tollgate plug\tinsp\t--conf\tmi\t"+home+"echo "+end, "line")
			if want := "tollgate plugin inspect --config mine.toml\n"; string(line) != want {
				t.Errorf("the line became %q, not %q", line, want)
			}
		})
	}
}

func TestTheManPageIsCleanAndHasEveryCommand(t *testing.T) {
	mandoc := func(args ...string) string {
		cmd := exec.Command(testenv.Need(t, "mandoc"), args...)
		cmd.Stdin = strings.NewReader(commands.manPage())
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	mandoc("-Tlint", "-Wwarning")
	page := mandoc("-Tascii", "-Owidth=500")
	for _, cmd := range commands.under() {
		for line := range strings.Lines(strings.ReplaceAll(cmd.example, "…", "...")) {
			if !strings.Contains(page, strings.TrimSpace(line)) {
				t.Errorf("the example of %s is not there as written: %s", cmd.name, line)
			}
		}
	}
}
