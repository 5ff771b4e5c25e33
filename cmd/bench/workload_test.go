package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

func TestCheck(t *testing.T) {
	const id = 7
	w := newWorkload(wire.ReadTool, project, 1000)
	right := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":%s}]}}`, id, appendText(nil, w.body(id), id))
	for _, test := range []struct {
		name, old, new string
		passes         bool
	}{
		{"as sent", "", "", true},
		{"other escapes", `\t`, `\u0009`, true},
		{"changed text", `\t`, ` `, false},
		{"more text", wire.Begin, "x" + wire.Begin, false},
		{"another call's text with the same body", `"id":7`, `"id":23`, false},
		{"no id", `"id":7,`, ``, false},
		{"a failed result", `"content"`, `"isError":true,"content"`, false},
		{"an error", `"result"`, `"error"`, false},
	} {
		a, err := parseAnswer(new([]byte), []byte(strings.Replace(right, test.old, test.new, 1)))
		if err == nil {
			err = w.check(a)
		}
		if !strings.Contains(right, test.old) || (err == nil) != test.passes {
			t.Errorf("%s: %v", test.name, err)
		}
	}
}
