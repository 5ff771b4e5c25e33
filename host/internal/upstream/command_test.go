package upstream

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLocateUsesTheChildsPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my tools")
	program := filepath.Join(dir, "only-here.cmd")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(program, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Dir(dir))
	for search, found := range map[string]bool{dir: true, "my tools": false} {
		cmd := exec.Command("only-here.cmd")
		cmd.Env = []string{"PATH=" + search}
		if locate(cmd); (cmd.Err == nil && cmd.Path == program) != found {
			t.Errorf("with PATH=%s the program is %s (%v)", search, cmd.Path, cmd.Err)
		}
	}
}

func TestIsBatch(t *testing.T) {
	for path, want := range map[string]bool{`C:\npx.cmd`: true, `a.BAT`: true, `a.cmd. .`: true, `a.cmd.exe`: false, `C:\a.cmd\node`: false} {
		if isBatch(path) != want {
			t.Errorf("isBatch(%q) is not %v", path, want)
		}
	}
}

func TestBatchLine(t *testing.T) {
	got, err := batchLine(`C:\Program Files\nodejs\npx.cmd`, []string{"-y", "@a/b", "", "a&b|c^d!", `say "hi"`, "%PATH%", `C:\my dir\`})
	want := `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\nodejs\npx.cmd" -y @a/b "" "a&b|c^d!" "say ""hi""" "%%cd:~,%PATH%%cd:~,%" "C:\my dir\\""`
	if got != want || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	for _, arg := range []string{"a\nb", "a\rb", "a\x00", "\x1a", strings.Repeat("%", 1100)} {
		if _, err := batchLine("npx.cmd", []string{arg}); err == nil {
			t.Errorf("%.20q was not refused", arg)
		}
	}
}

// TestBatchLineSurvives reads the line by the rules of cmd.exe and the C runtime, as modelled here.
func TestBatchLineSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := append([]string{`C:\a b\100%\npx.cmd`}, rapid.SliceOf(rapid.StringMatching(`[a &|<>^()%!"\\=;,\té]{0,8}`)).Draw(t, "args")...)
		line, err := batchLine(words[0], words[1:])
		if err != nil {
			t.Fatal(err)
		}
		_, line, _ = strings.Cut(strings.TrimSuffix(line, `"`), `/c "`)
		if strings.Contains(strings.ReplaceAll(line, "%%cd:~,%", ""), "%") {
			t.Fatalf("a %% may start a variable in %s", line)
		}
		line = strings.ReplaceAll(line, "%%cd:~,%", "%")
		for i, part := range strings.Split(line, `"`) {
			if i%2 == 0 && strings.ContainsAny(part, "&|<>^()") {
				t.Fatalf("cmd.exe would act on %s in %s", part, line)
			}
		}
		if got := splitLikeTheCRuntime(line); !slices.Equal(got, words) {
			t.Fatalf("%s gives %q, not %q", line, got, words)
		}
	})
}

func splitLikeTheCRuntime(line string) (words []string) {
	word, quoted := "", false
	for line != "" {
		rest := strings.TrimLeft(line, `\`)
		switch n := len(line) - len(rest); {
		case n > 0 && strings.HasPrefix(rest, `"`):
			word, line = word+line[:n/2]+`"`[:n%2], rest[n%2:]
		case quoted && strings.HasPrefix(line, `""`):
			word, line = word+`"`, line[2:]
		case line[0] == '"':
			quoted, line = !quoted, line[1:]
		case !quoted && (line[0] == ' ' || line[0] == '\t'):
			words, word, line = append(words, word), "", line[1:]
		default:
			word, line = word+line[:1], line[1:]
		}
	}
	return append(words, word)
}
