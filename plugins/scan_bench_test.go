package plugins_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/host/wasm"
)

const record = `{"id":4711,"name":"Example Ltd","city":"Lisbon","note":"Asked for a call back next week"},`

func repeatTo(text string, size int) string { return strings.Repeat(text, size/len(text)+1) }

// honestTexts returns realistic texts of about this size. The English ones come with Go.
func honestTexts(t testing.TB, size int) map[string]string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.ToValidUTF8(repeatTo(string(text), size)[:size], "")
	}
	return map[string]string{
		"code":     read("net/http/server.go"),
		"prose":    read("testdata/Isaac.Newton-Opticks.txt"),
		"russian":  repeatTo("Шлюз проверяет каждый вызов — и записывает «решение» в журнал. Если правило требует проверки, вызов ждёт, пока человек не ответит. Журнал нельзя изменить незаметно: каждая запись связана с предыдущей, а копии хранятся отдельно (см. приложение №5).\n", size),
		"chinese":  repeatTo("网关会检查每一次调用，并把“决定”写入日志（使用 SQLite）。ログを確認してください！🙂\n", size),
		"french":   repeatTo("L’opérateur a déjà vérifié la règle\u00a0: le résultat sera écrit à côté.\n", size),
		"embedded": repeatTo(`{"id":4711,"title":"Fix the \"retry\" loop","url":"https://example.com/a/4711","body":"It waits too long.\nSee \u003cb\u003ethis\u003c/b\u003e."},`, size),
	}
}

// BenchmarkScan is the four scans of one call: both policies, on the arguments and on the result.
func BenchmarkScan(b *testing.B) {
	secrets, injection := standard(b, "secrets", `{}`, nil), standard(b, "injection", `{}`, nil)
	inputs := map[string]string{
		"200B":    textArgument(honestTexts(b, 200)["prose"]),
		"records": `{"rows":[` + repeatTo(record, 100_000) + `0]}`,
	}
	for name, text := range honestTexts(b, 100_000) {
		inputs[name] = textArgument(text)
	}
	inputs["code-1MB"] = textArgument(honestTexts(b, 1_000_000)["code"])
	inputs["code-10MB"] = textArgument(honestTexts(b, 10_000_000)["code"])
	for name, input := range inputs {
		b.Run(name, func(b *testing.B) {
			q, ctx := question(writer, input), context.Background()
			q.Result = q.Arguments
			var fuel uint64
			for b.Loop() {
				fuel = 0
				for _, scan := range []scanRun{secrets.Decide, injection.Decide, secrets.Screen, injection.Screen} {
					out, err := scan(ctx, q, nil)
					if err != nil || out.Verdict != pass {
						b.Fatal(out.Reason, err)
					}
					fuel += out.Fuel
				}
			}
			b.ReportMetric(float64(fuel)/4/float64(len(input)), "fuel/B")
		})
	}
}

var corpus = flag.String("corpus", "", "a folder of ordinary text for BenchmarkAlarms")

// BenchmarkAlarms counts the text files in a folder that each policy objects to. With -v it shows the lines.
func BenchmarkAlarms(b *testing.B) {
	if *corpus == "" {
		b.Skip("give a folder with -corpus")
	}
	policies := map[string]policy{"secrets": standard(b, "secrets", `{}`, nil), "injection": standard(b, "injection", `{}`, nil)}
	counts := map[string]float64{"secrets": 0, "injection": 0}
	err := filepath.WalkDir(*corpus, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !slices.Contains([]string{".go", ".md", ".txt", ".html", ".js", ".ts", ".py"}, filepath.Ext(path)) {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil || !utf8.Valid(text) {
			return err
		}
		counts["files"]++
		counts["MB"] += float64(len(text)) / 1e6
		for name, p := range policies {
			scan := func(text string) wasm.Output { return p.decide(b, writer, textArgument(text)) }
			out := scan(string(text))
			if out.Verdict == pass {
				continue
			}
			counts[name]++
			if testing.Verbose() {
				lines := strings.Split(string(text), "\n")
				i := slices.IndexFunc(lines, func(line string) bool { return scan(line).Verdict != pass })
				fmt.Printf("%s\t%s\t%.160q\n", name, path, strings.TrimSpace(append([]string{out.Reason}, lines...)[i+1]))
			}
		}
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
	for unit, n := range counts {
		b.ReportMetric(n, unit)
	}
}
