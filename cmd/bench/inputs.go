package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// project is the folder to which the measured policy confines calls. It need not exist.
const project = "/srv/project"

type size struct {
	name  string
	bytes int
}

func (s size) String() string {
	digits := strings.TrimRight(s.name, "kMB")
	return digits + " " + s.name[len(digits):]
}

// An input is the params of a tools/call, and the verdict that is right for it.
type input struct {
	json    []byte
	allowed bool
}

const inputCount = 256

// fileName is the path of the nth input's file, from the project's folder.
func fileName(n int) string {
	return fmt.Sprintf("%s/file%d.go", []string{"src", "docs", "src/api"}[n%3], n)
}

// makeInputs returns calls of exactly the given length, half of which the policy for root denies.
// Each run of eight has one of every kind, in an order of its own.
func makeInputs(root string, length int) []input {
	kinds := []struct {
		tool, folder string
		allowed      bool
	}{
		{"read_file", root + "/", true}, {"read_file", root + "/", true},
		{"write_file", root + "/", true}, {"write_file", root + "/", true},
		{"delete_file", root + "/", false}, {"write_file", root + "/../", false},
		{"read_file", root + "-old/", false}, {"write_file", root[:strings.LastIndex(root, "/")] + "/home/", false},
	}
	random := rand.New(rand.NewPCG(1, 2))
	inputs := make([]input, inputCount)
	for n := range inputs {
		if n%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		kind := kinds[n%len(kinds)]
		json := fmt.Appendf(nil, `{"name":%q,"arguments":{"path":%s,"content":"`, kind.tool, jsontree.AppendQuote(nil, kind.folder+fileName(n)))
		json = append(json, makeText(random, length-len(json)-len(`"}}`))...)
		inputs[n] = input{append(json, `"}}`...), kind.allowed}
	}
	return inputs
}

// pieces are what a file of code and notes is made of, as JSON writes them. They have none of the three
// characters that Go's encoders escape for HTML, so that a proxy which encodes the text again keeps its spelling.
var pieces = []string{
	`The server reads its settings once, and reports the first line that it cannot use.\n`,
	`See docs/config.md for the keys, and https://example.com/guide for a longer tour.\n`,
	`A request that waits for more than a minute is answered with \"pending\".\n`,
	`Prices are in €, and names such as Zoë or Müller keep their accents.\n`,
	`// load returns the settings in a file, or the defaults if there is none.\n`,
	`func load(name string) (*Settings, error) {\n`,
	`\ttext, err := os.ReadFile(filepath.Join(\"/etc/app\", name))\n`,
	`\tif err != nil {\n\t\treturn nil, fmt.Errorf(\"reading %s: %w\", name, err)\n\t}\n`,
	`\tfor i, line := range strings.Split(string(text), \"\\n\") {\n`,
	`\t\ttotal += weights[i] * len(line)\n`,
	`}\n\n`,
	`## Limits\n\n`,
}

// makeText returns the inside of a JSON string, of exactly the given length unless that is negative.
func makeText(random *rand.Rand, length int) []byte {
	var text []byte
	for range length {
		piece := pieces[random.IntN(len(pieces))]
		if len(text)+len(piece) > length {
			break
		}
		text = append(text, piece...)
	}
	const filler = "and so on "
	for len(text) < length {
		text = append(text, filler[len(text)%len(filler)])
	}
	return text
}
