package plugins_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
	rules "github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

const (
	escapes  = `\"\n\\\u00e9\t\/\u4e16\u001b\ud83d\ude00\"\u00e9\\\\\n\ud83d\ude00\t\u4e16\/`
	nonLatin = "сервер читает файл 服务器读取文件。يقرأ الخادم الملف सर्वर फ़ाइल पढ़ता है 서버가 파일을 읽습니다 🙂"
)

// BenchmarkShapes runs each policy on one small argument, and on 100 kB of each shape that it reads.
func BenchmarkShapes(b *testing.B) {
	const size = 100_000
	text := func(start, unit, end string) string { return `"` + start + repeatTo(unit, size) + end + `"` }
	many := func(brackets, item string) string {
		json := []byte(brackets[:1])
		for i := 1; len(json) < size; i++ {
			json = append(append(json, strings.ReplaceAll(item, "#", fmt.Sprint(i))...), ',')
		}
		return string(json[:len(json)-1]) + brackets[1:]
	}
	texts := []string{"small", `"The quick brown fox, aged 12, waits by the table."`, "prose", text("", prose, ""), "escapes", text("", escapes, ""), "non-Latin", text("", nonLatin, "")}
	trees := []string{
		"members", many("{}", `"k#":"v#"`), "numbers", many("[]", "#.25"), "records", many("[]", record[:len(record)-1]),
		"labels", many("[]", `{"id":#,"name":"Example Ltd","nextToken":"abc#","password":null}`),
		"one-finding", strings.TrimSuffix(many("[]", record[:len(record)-1]), "]") + `,{"password":"swordfish"}]`,
		"names", `{"path":"a","content":"b","description":"c","repository_url":"d","apiVersion":"e","assignees":[]}`,
		"deep", many("[]", strings.Repeat(`{"a":[`, 250)+strings.Repeat("]}", 250)),
	}
	anything := append(texts, trees...)
	d, facts := project(b)
	for _, c := range []struct {
		name, settings string
		values         []string // each after its name
	}{
		{"secrets", `{}`, anything},
		{"injection", `{}`, anything},
		{"redact", `{}`, anything},
		{"pick", `{"keep":["/v"]}`, anything},
		{"require", `{"arguments":["/v"]}`, append(anything, "blank", text("", "\u00a0\u200b ", ""))},
		{"confirm", `{"target":"/v","confirmation":"/sure"}`, texts},
		{"match", unless(`{"argument":"/v",` + sql + `}`), texts},
		{"match", unless(`{"argument":"/v","some":{"above":1e9}}`), []string{"numbers", many("[]", "#.25")}},
		{"match", unless(`{"argument":"/v/*","glob":"*.{pem,key}"}`), []string{"strings", many("[]", `"src/#.go"`)}},
		{"match", unless(`{"argument":"/v/*/city","one_of":["Oslo","Rome"]}`), trees[4:6]},
		{"risk", `{` + tiers + `,"factors":[{"name":"sql","points":50,"when":{"argument":"/v",` + sql + `}}]}`, texts[:2]},
		{"changes", `{"argument":"/v"}`, []string{"small", `[{"op":"add","path":"/a/b","value":1}]`, "list", many("[]", `{"op":"replace","path":"/rows/#/name","old":"a","value":"b"}`)}},
		{"shell", `{"arguments":["/v"],` + git + `}`, []string{
			"small", `"git status"`, "quoted", `"git commit -m \"Fix the build\""`, "prose", text("git commit -m '", prose, "'"),
			"non-Latin", text("git commit -m '", nonLatin, "'"), "words", text("git add", " док/файл.md", ""),
		}},
		{"shell", `{"arguments":["/v/*"],` + git + `}`, []string{"list", many("[]", `"git add #.go"`), "quoted-list", many("[]", `"git commit -m 'Fix #'"`)}},
		{"urls", `{"arguments":["/v"],` + hosts + `}`, []string{"small", `"https://docs.example.com/guide?page=2"`, "non-Latin", text("https://example.test/?q=", "файл", "")}},
		{"urls", `{"arguments":["/v/*"],` + hosts + `}`, []string{"list", many("[]", `"https://docs.example.com/#"`)}},
		{"paths", `{"arguments":["/v"],"roots":["@/proj"],"match":"allow"}`, []string{"small", `"@/proj/sub/b.txt"`, "outside", `"@/other/b.txt"`}},
		{"paths", `{"arguments":["/v"],` + folders + `}`, []string{"except", `"@/proj/sub/b.txt"`, "non-Latin", `"@/proj/sub/Док/файл.txt"`}},
		{"paths", `{"arguments":["/v/*"],` + folders + `}`, []string{"list", many("[]", `"sub/#.txt"`)}},
	} {
		for i := 0; i < len(c.values); i += 2 {
			b.Run(c.name+"/"+c.values[i], func(b *testing.B) {
				p, q := standard(b, c.name, d.expand(c.settings), facts), question(reader, d.expand(`{"v":`+c.values[i+1]+`}`))
				run := p.Decide
				if p.Has(wasm.Project) {
					run = p.Project
				}
				var out wasm.Output
				var err error
				for b.Loop() {
					if out, err = run(context.Background(), q, nil); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(out.Fuel), "fuel")
			})
		}
	}
}

// BenchmarkRules is one call that 100 rules on std/paths allow.
func BenchmarkRules(b *testing.B) {
	d, facts := project(b)
	var set rules.Set
	for n := range 100 {
		settings := fmt.Sprintf(`{"arguments":["/v"],"roots":["@/proj"],"except":["private%d/**"],"match":"allow"}`, n)
		set.Rules = append(set.Rules, &rules.Rule{Rule: &config.Rule{OnCall: true}, Judge: standard(b, "paths", d.expand(settings), facts).Plugin})
	}
	plan, q := set.Plan(reader), question(reader, d.expand(`{"v":"@/proj/sub/b.txt"}`))
	for b.Loop() {
		if decision := plan.Judge(context.Background(), q); decision.Verdict != allow {
			b.Fatal(decision.Reason)
		}
	}
}
