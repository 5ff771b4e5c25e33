// Guest is a plugin of realistic size, for tests and benchmarks.
package main

import (
	"encoding/json"
	"go/parser"
	"net/url"
	"path"
	"regexp"
	"strings"
)

var (
	address = regexp.MustCompile(`[a-z]+@[a-z]+\.test`)
	text    = strings.Repeat("some words and then ana@good.test, ", 30)
	inside  = "/srv/project/notes/today.txt"
)

func main() {}

//go:wasmexport short
func short(int32) int32 {
	if strings.HasPrefix(path.Clean(inside), "/srv/project/") {
		return 1
	}
	return 0
}

//go:wasmexport loop
func loop(n int32) (hash int32) {
	for range n {
		for i := range len(text) {
			hash = hash*31 + int32(text[i])
		}
	}
	return hash
}

//go:wasmexport mixed
func mixed(n int32) (found int32) {
	for range n {
		u, _ := url.Parse("https://good.test/a%20b?q=1&r=2")
		e, _ := parser.ParseExpr("f(a, b[1]) + g(func() int { return 2 })")
		found += int32(len(address.FindAllString(text, -1)) + len(u.Query()) + int(e.End()))
	}
	return found
}

//go:wasmexport nested
func nested(levels int32) int32 {
	var tree any
	if json.Unmarshal([]byte(strings.Repeat(`{"a":`, int(levels))+"1"+strings.Repeat("}", int(levels))), &tree) != nil {
		return -1
	}
	out, _ := json.Marshal(tree)
	return int32(len(out))
}
