package plugins_test

import (
	"strings"
	"testing"
)

func TestPick(t *testing.T) {
	for _, c := range []struct{ settings, arguments, want string }{
		{`{"keep":["/a","/none"]}`, `{"a":9007199254740993.0,"b":"secret"}`, `{"a":9007199254740993.0}`},
		{`{"keep":["/a"]}`, `{}`, `{}`},
		{`{"keep":["/e/*/file"]}`, `{"e":[{"file":"a","text":"secret"},{"file":"b"}]}`, `{"e":[{"file":"a"},{"file":"b"}]}`},
		{`{"keep":["/e/*/file"]}`, `{"e":"secret"}`, `{}`},
		{`{"keep":["/e/*/file"]}`, `{"e":["secret",{"file":"b"}]}`, `{"e":[null,{"file":"b"}]}`},
		{`{"keep":["/a~1b"]}`, `{"a/b":1,"a":{"b":2}}`, `{"a/b":1}`},
		{`{"length":["/s","/l","/o","/n","/none"]}`, `{"s":"h\u00e9\n","l":[1,[2,3]],"o":{"a":1},"n":1234}`, `{"s":4,"l":2,"o":1,"n":null}`},
		{`{"keep":["/e"],"length":["/e/*/text"]}`, `{"e":[{"file":"a","text":"secret"}]}`, `{"e":[{"file":"a","text":6}]}`},
		{`{"keep":["/e"],"length":["/e/*/text"]}`, `{"e":{"text":"secret"}}`, `{"e":null}`},
		{`{"keep":["/e"],"length":["/e/*/text"]}`, `{"e":["secret"]}`, `{"e":[null]}`},
		{`{"length":["/s"]}`, `{"s":"` + strings.Repeat("a", 10_000_000) + `"}`, `{"s":10000000}`},
	} {
		if got := standard(t, "pick", c.settings, nil).project(t, writer, c.arguments); got != c.want {
			t.Errorf("%s on %.100s gives %.100s, want %s", c.settings, c.arguments, got, c.want)
		}
	}
}

func TestPickRefusesBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		`{}`:               "`keep` is missing or empty",
		`{"kep":["/a"]}`:   "did you mean `keep`?",
		`{"keep":"/a"}`:    "must be a list",
		`{"length":["a"]}`: `write "/a"`,
	} {
		expectRefusal(t, "pick", settings, nil, want)
	}
}
