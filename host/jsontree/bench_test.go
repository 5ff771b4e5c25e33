package jsontree

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// shapes returns a small call, and about 100 kB of each kind of JSON that costs the most.
func shapes() map[string]string {
	random := rand.New(rand.NewPCG(1, 2))
	fill := func(open, separator, end string, item func() string) string {
		var items []string
		for size := 0; size < 100_000; size += len(items[len(items)-1]) + len(separator) {
			items = append(items, item())
		}
		return open + strings.Join(items, separator) + end
	}
	text := func(pieces ...string) string {
		return fill(`"`, "", `"`, func() string { return pieces[random.IntN(len(pieces))] })
	}
	return map[string]string{
		"small": `{"name":"write_file","arguments":{"path":"/srv/project/src/file12.go","content":"\ttext, err := os.ReadFile(filepath.Join(\"/etc/app\", name))\n"}}`,
		"text": text(`It reports the first line that it cannot use, and then waits for a minute.\n`, `The answer to Zoë is \"pending\".\n`,
			`\tif err != nil {\n\t\treturn nil, err\n\t}\n`, `// load returns the settings in a file, or the defaults if there is none.\n`),
		"escapes":   text(`\"`, `\\`, `\n`, `\u001b`, `\u4e16`, `\ud83d\ude00`),
		"non-Latin": text("сервер читает файл ", "服务器读取文件。", "🙂"),
		"members":   fill("{", ",", "}", func() string { return fmt.Sprintf(`"k%x":"value"`, random.Int64N(1<<40)) }),
		"numbers":   fill("[", ",", "]", func() string { return fmt.Sprint(float64(random.IntN(100_000)) / 100) }),
		"deep":      fill("[", ",", "]", func() string { return strings.Repeat(`{"a":[`, 250) + strings.Repeat("]}", 250) }),
	}
}

func BenchmarkShapes(b *testing.B) {
	for name, text := range shapes() {
		v := MustParse(text)
		for job, do := range map[string]func(){
			"parse":   func() { _, _ = Parse(v.Raw()) },
			"outline": func() { _, _ = Outline(v.Raw(), 0) },
			"digest":  func() { v.Digest() },
		} {
			b.Run(job+"/"+name, func(b *testing.B) {
				for b.Loop() {
					do()
				}
			})
		}
	}
}
