package plugins_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

// holding returns arguments with the text at /v.
func holding(text string) string { return `{"v":` + string(call.Marshal(text)) + `}` }

func TestShell(t *testing.T) {
	p := standard(t, "shell", `{"arguments":["/v"],"commands":["git status","git log *","echo 'a b'"],
		"except":["--output*","log -p"],"match":"allow","otherwise":"review"}`, nil)
	for _, text := range []string{
		"git status", "  git   status ", `"git" 'stat'us`, `echo "a b"`, "git log", "git log HEAD~1 HEAD^ --format=%H é.txt",
		`git log '$(a); *' "b \"c\" \$d; (e)" ''`, "git log 'a\nb'", "git log -pq", "git log a--output",
	} {
		p.expect(t, unmarked, holding(text), allow, "")
	}
	for reason, texts := range map[string][]string{
		"not one plain command": {
			"git status && a", "git status || a", "git status; a", "git status;", "git status\na", "git status\n", "\ngit status", "git status | a",
			"git status &", "git status > a", "git status 2>&1", "git status < a", "git log <<a\nb\na", "git log <(a)", "(git status)",
			"git status # a", "git log a#b", "git log 'a", `git log "a\"`, strings.Repeat("(", 5000),
		},
		"put it in single quotes": {
			"git log `a`", `git log "$(a)"`, `git log "` + "`a`" + `"`, "git log $a", "git log ${a}", "git log $'a'", `git log $"a"`, "git log *",
			"git log a?", "git log [a]", "git log {a,b}", "git log ~", "git log a=~", "git log a=b:~", "git log =ls", "git log !!", `git log "!a"`,
			`git log a\ b`, `git log a\`, "git log \\\na", "git\u00a0status", "git\tstatus", "! git status", "git log " + strings.Repeat("${a:-", 100_000),
		},
		"": {"git log $(a)", "git log $((1))", "{ git status; }", "git log " + strings.Repeat("$(", 1<<20), "git log " + strings.Repeat(`"$(`, 2000)},
		"run one of: git status; git log *": {
			"git", "git status -s", "git status ''", "git statusx", "git logs", "'git status'", "A=1 git status", "./git status", "Git status", "echo a b", "time git status",
		},
		"do without --output*": {"git log --output=a", `git log a --out"put" b`, "git log -p", "git log '-p' a"},
		"control character":    {"git status\r", "git log 'a\x00'", "git log '\x1b'"},
		"on one line":          {"git log \"a\\\nb\""},
		"is blank":             {"", " "},
	} {
		for _, text := range texts {
			p.expect(t, unmarked, holding(text), review, reason)
		}
	}
	p.expect(t, unmarked, holding("git log "+strings.Repeat(`"a" `, 25_000)), allow, "")
	p.expect(t, unmarked, `{"v":"git log '\ud800'"}`, review, "broken Unicode")
	p.expect(t, unmarked, `{"v":["git","status"]}`, review, "wrong type")
	p.expect(t, unmarked, `{}`, review, "nothing to check")
}

func TestShellArgv(t *testing.T) {
	p := standard(t, "shell", `{"arguments":["/program","/args/*"],"argv":true,"commands":["ls","git status","git log *"],"except":["-p"]}`, nil)
	p.expect(t, unmarked, `{"program":"ls"}`, pass, "")
	p.expect(t, unmarked, `{"program":"git","args":["status"]}`, pass, "")
	p.expect(t, unmarked, `{"program":"git","args":["log","$(a); *",""]}`, pass, "")
	p.expect(t, unmarked, `{"program":"git","args":["log","-p"]}`, deny, `"git log -p" holds words`)
	p.expect(t, unmarked, `{"program":"ls","args":["-l"]}`, deny, "not an allowed command")
	p.expect(t, unmarked, `{"program":"git status"}`, deny, "not an allowed command")
	p.expect(t, unmarked, `{"program":"git\u0000status"}`, deny, "NUL")
	p.expect(t, unmarked, `{"program":"ls","args":"-l"}`, deny, "wrong type")
	p.expect(t, unmarked, `{"program":"git","args":["log",1]}`, deny, "wrong type")
	p.expect(t, unmarked, `{"args":["git","status"]}`, deny, "names no program")
}

func TestShellRefusesBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`"except":[]`:                     "`commands` is missing or empty",
		`"command":["ls"]`:                "did you mean `commands`?",
		`"commands":["*"]`:                "only stand last",
		`"commands":["git * --help"]`:     "only stand last",
		`"commands":["git log*"]`:         "only stand last",
		`"commands":["a && b"]`:           "not one plain command",
		`"commands":["A=1 *"]`:            "an assignment or a keyword",
		`"commands":["time *"]`:           "an assignment or a keyword",
		`"commands":["a"],"except":["["]`: "not a valid glob",
		`"commands":["a"],"argv":"yes"`:   "true or false",
	} {
		expectRefusal(t, "shell", `{"arguments":["/v"],`+settings+`}`, nil, want)
	}
}

// Real shells are the oracle. Their PATH has one program, which prints its arguments, and they start in a scratch folder.
// For each allowed text they must run it once, with words that the policy also takes the text for.
func TestShellAgreesWithShells(t *testing.T) {
	shells := []string{testenv.Need(t, "bash"), testenv.Need(t, "dash"), testenv.Need(t, "zsh")}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "a"), []byte("#!"+shells[1]+"\nprintf '%s\\0' a \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	p := standard(t, "shell", `{"arguments":["/v"],"commands":["a *"]}`, nil)
	pieces := rapid.SampledFrom(append(strings.Fields(`a b é 1 - = : , % ^ ~ ' " \ $ $a $(a) ; & && | > < ( ) { } {a,b} * ? [a] # ! `+"`"), " ", " ", "\n", "\t"))
	part := rapid.Custom(func(t *rapid.T) string {
		quote := rapid.SampledFrom([]string{"", `"`, `'`, " "}).Draw(t, "quote")
		return quote + strings.Join(rapid.SliceOfN(pieces, 0, 3).Draw(t, "pieces"), "") + quote
	})
	ran := 0
	rapid.Check(t, func(rt *rapid.T) {
		for range 4 {
			text := "a " + strings.Join(rapid.SliceOfN(part, 1, 4).Draw(rt, "parts"), "")
			if p.decide(t, unmarked, holding(text)).Verdict != pass {
				continue
			}
			ran++
			for _, shell := range shells {
				cmd := exec.Command(shell, "-c", text)
				cmd.Dir, cmd.Env = folder, []string{"PATH=" + folder, "HOME=" + folder, "a=expanded"}
				out, err := cmd.CombinedOutput()
				words := strings.ReplaceAll(strings.TrimSuffix(string(out), "\x00"), "'", `'"'"'`)
				listed := call.Marshal("'" + strings.ReplaceAll(words, "\x00", "' '") + "'")
				exact := standard(t, "shell", `{"arguments":["/v"],"commands":[`+string(listed)+`]}`, nil)
				if err != nil || exact.decide(t, unmarked, holding(text)).Verdict != pass {
					rt.Fatalf("%s runs %q as %q: %v", shell, text, out, err)
				}
			}
		}
	})
	if files, _ := os.ReadDir(folder); ran == 0 || len(files) != 1 {
		t.Errorf("%d commands ran, and left %v", ran, files)
	}
}

func BenchmarkShell(b *testing.B) {
	p := standard(b, "shell", `{"arguments":["/v"],"commands":["git status","git commit -m *"]}`, nil)
	b.Run("bare", func(b *testing.B) { p.benchmark(b, unmarked, holding("git status"), pass) })
	b.Run("quoted", func(b *testing.B) { p.benchmark(b, unmarked, holding(`git commit -m "Fix the build"`), pass) })
}
