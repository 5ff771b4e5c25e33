package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// TestNoSDKPage writes the page's files and runs its commands.
func TestNoSDKPage(t *testing.T) {
	page, err := os.ReadFile("../../docs/no-sdk.md")
	if err != nil {
		t.Fatal(err)
	}
	text, dir := strings.ReplaceAll(string(page), "\r\n", "\n"), t.TempDir()
	for _, file := range regexp.MustCompile("(?s)```\\w+\n(?:#|//) (\\S+)\n(.*?)```").FindAllStringSubmatch(text, -1) {
		if err := os.WriteFile(filepath.Join(dir, file[1]), []byte(file[2]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	scripts := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1)
	for i, compiler := range []string{"go", "opa"} {
		t.Run(compiler, func(t *testing.T) {
			testenv.Need(t, compiler)
			const ownCache = `tollgate() { HOME="$PWD" XDG_CACHE_HOME="$PWD" LocalAppData="$PWD" command tollgate "$@"; }` + "\n"
			sh := exec.Command(testenv.Need(t, "sh"), "-ec", ownCache+scripts[i][1])
			sh.Dir = dir
			if out, err := sh.CombinedOutput(); err != nil || !strings.Contains(string(out), "1 case passed") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
