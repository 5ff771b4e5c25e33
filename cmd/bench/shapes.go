package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// shapes are inputs unlike the text of the other sections.
var shapes = []struct {
	name string
	shape
}{
	{"plain", oneOf("and so on ")},
	{"escapes", oneOf(`\"`, `\\`, `\n`, `\t`, `\/`, `\u001b`, `\u00e9`, `\u4e16`, `\ud83d\ude00`)},
	{"non-Latin", oneOf("сервер читает файл ", "服务器读取文件。", "يقرأ الخادم الملف ", "सर्वर फ़ाइल पढ़ता है ", "서버가 파일을 읽습니다 ", "🙂")},
	{"members", nested("{}", func(random *rand.Rand, n int) string { return fmt.Sprintf(`"k%x_%d":"v%d"`, random.IntN(4096), n, n) })},
	{"numbers", nested("[]", func(random *rand.Rand, _ int) string { return fmt.Sprint(float64(random.IntN(100_000)) / 100) })},
	{"deep", nested("[]", func(*rand.Rand, int) string { return strings.Repeat(`{"a":[`, 250) + strings.Repeat("]}", 250) })},
}

func shapePoints() (points []point) {
	for _, s := range shapes {
		points = append(points, sizePoints(s.name, wideSizes[3:5])...)
	}
	return points
}

// shapeOf gives ordinary text for a name that no shape has.
func shapeOf(name string) shape {
	for _, s := range shapes {
		if s.name == name {
			return s.shape
		}
	}
	return makeText
}

func unifiedDiff(random *rand.Rand, length int) []byte {
	lines := oneOf(`@@ -1,3 +1,3 @@\n`, ` func load(name string) error {\n`, `-\treturn read(name)\n`, `+\treturn readAll(name)\n`, ` }\n`)
	return append([]byte(`\n--- a/load.go\n+++ b/load.go\n`), lines(random, length)...)
}

func oneOf(pieces ...string) shape {
	return func(random *rand.Rand, length int) (text []byte) {
		for len(text) < length {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		return text
	}
}

// nested ends the text, adds a member that holds the items, and opens another string. Between the marks of
// the package wire, that travels both ways with no parse by the client or the server.
func nested(brackets string, item func(random *rand.Rand, n int) string) shape {
	return func(random *rand.Rand, length int) []byte {
		json := []byte(`","data":` + brackets[:1] + item(random, 0))
		for n := 1; len(json) < length; n++ {
			json = append(append(json, ','), item(random, n)...)
		}
		return append(json, brackets[1:]+`,"end":"`...)
	}
}
