package pin

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

func TestDifference(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a":"x","b":[1]}`, `{ "b": [1], "\u0061": "\u0078" }`, ``},
		{`{"a":{"b/c":1}}`, `{"a":{"b/c":1.0}}`, "- /a/b~1c: 1\n+ /a/b~1c: 1.0"},
		{`{"a":[1,2],"gone":null}`, `{"a":[1,3],"new":{"\u0061":[ ]}}`, "- /a/1: 2\n+ /a/1: 3\n- /gone: null\n" + `+ /new: {"a": []}`},
		{`{"a":[1]}`, `{"a":[0,1]}`, "- /a: [1]\n+ /a: [0, 1]"},
		{`{"a":"\ud800"}`, `{"a":"\ud801"}`, `- /a: "\ud800"` + "\n" + `+ /a: "\ud801"`},
		{`{}`, `{"x\n- y":"\n"}`, `+ /x\n- y: "\n"`},
	} {
		if got := difference(jsontree.MustParse(c.before), jsontree.MustParse(c.after)); got != c.want {
			t.Errorf("%s to %s:\n%s\nwant\n%s", c.before, c.after, got, c.want)
		}
	}
}

func TestEveryChangeShows(t *testing.T) {
	parts := rapid.SampledFrom([]string{`1`, `"1"`, `1.0`, `{}`, `[]`, `[@]`, `[@, @]`, `{"a":@}`, `{"a":@,"":@}`, `{"":@,"\u0061":@}`})
	values := rapid.Custom(func(t *rapid.T) jsontree.Value {
		text := "@"
		for range 3 {
			text = strings.Replace(text, "@", parts.Draw(t, "part"), 1)
		}
		return jsontree.MustParse(strings.ReplaceAll(text, "@", "1"))
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := values.Draw(t, "a"), values.Draw(t, "b")
		if shown := difference(a, b); (shown == "") != (a.Digest() == b.Digest()) {
			t.Fatalf("%s to %s shows %q", a.Raw(), b.Raw(), shown)
		}
	})
}
