package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// TestTutorial follows the page in one shell. A comment among its commands is text that they must print, in that order.
func TestTutorial(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	script := `tollgate() { HOME="$OWN" XDG_CACHE_HOME="$OWN" LocalAppData="$OWN" command tollgate "$@"; }` + "\n"
	var want []string
	blocks := regexp.MustCompile("(?s)```(sh|toml|go)\n(.*?)```")
	for _, block := range blocks.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r\n", "\n"), -1) {
		if block[1] != "sh" {
			script += fmt.Sprintf("cat > %s <<'FILE'\n%sFILE\n", strings.Fields(block[2])[1], block[2])
			continue
		}
		script += block[2]
		for line := range strings.Lines(block[2]) {
			if text, ok := strings.CutPrefix(line, "# "); ok {
				want = append(want, regexp.QuoteMeta(strings.TrimSpace(text)))
			}
		}
	}
	sh := exec.Command(testenv.Need(t, "sh"), "-ec", script)
	sh.Dir, sh.Env = t.TempDir(), append(os.Environ(), "OWN="+t.TempDir())
	out, err := sh.CombinedOutput()
	if err != nil || want == nil || !regexp.MustCompile("(?s)"+strings.Join(want, ".*")).Match(out) {
		t.Errorf("%v, want %q in:\n%s", err, want, out)
	}
}
