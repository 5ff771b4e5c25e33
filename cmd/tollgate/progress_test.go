//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

func TestLongWorkShowsOnATerminalAndNotInAPipe(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"tollgate.toml": `servers.slow = { command = "mcp-server", args = ["slow.json"] }`,
		"slow.json":     `{"tools": ["read"], "start": [{"sleep": 1200}]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"terminal": " s] waiting for slow", "pipe": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			screen, terminal, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			defer screen.Close()
			check := exec.Command("tollgate", "check", "-c", filepath.Join(dir, "tollgate.toml"))
			check.Env, check.Stdout, check.Stderr = append(os.Environ(), "HOME="+dir, "XDG_CACHE_HOME="+dir), terminal, terminal
			if name == "pipe" {
				check.Stdout = io.Discard
			}
			if err := check.Run(); err != nil {
				t.Fatal(err)
			}
			_, _ = terminal.WriteString("\x00") // a failure shows below
			_ = screen.SetReadDeadline(time.Now().Add(time.Minute))
			shown, err := bufio.NewReader(screen).ReadString(0)
			if terminal.Close(); err != nil || !strings.Contains(shown, want) || want == "" && shown != "\x00" {
				t.Errorf("%v: the terminal shows %q", err, shown)
			}
		})
	}
}
