package plugins_test

import (
	"strings"
	"testing"
)

func TestConfirm(t *testing.T) {
	p := standard(t, "confirm", `{"target":"/id","confirmation":"/confirm","prefix":"delete ","match":"allow"}`, nil)
	p.expect(t, writer, `{"id":"n1","confirm":"delete n1"}`, allow, "")
	p.expect(t, writer, `{"id":9007199254740993,"confirm":"delete 9007199254740993"}`, allow, "")
	for _, confirmation := range []string{`true`, `"yes"`, `"n1"`, `"delete n2"`, `"delete n10"`, `"Delete n1"`, `["delete n1"]`, `null`} {
		p.expect(t, writer, `{"id":"n1","confirm":`+confirmation+`}`, deny, `/confirm set to "delete n1"`)
	}
	p.expect(t, writer, `{"id":"n1"}`, deny, "not confirmed")
	for _, id := range []string{`"a":0`, `"id":""`, `"id":null`, `"id":true`, `"id":[]`} {
		p.expect(t, writer, `{`+id+`,"confirm":"delete "}`, deny, "names no target")
	}
	bare := standard(t, "confirm", `{"target":"/id","confirmation":"/confirm","otherwise":"review"}`, nil)
	bare.expect(t, writer, `{"id":7,"confirm":7}`, pass, "")
	bare.expect(t, writer, `{}`, review, "")

	expectRefusal(t, "confirm", `{}`, nil, "`target` is missing")
	expectRefusal(t, "confirm", `{"target":"/id"}`, nil, "`confirmation` is missing")
	expectRefusal(t, "confirm", `{"target":"/id","confirmation":"/id"}`, nil, "confirm itself")
	expectRefusal(t, "confirm", `{"target":"/ids/*","confirmation":"/c"}`, nil, "leave out the *")
}

func TestRequire(t *testing.T) {
	p := standard(t, "require", `{"arguments":["/why","/edits/*/file"]}`, nil)
	deep := func(value string) string { return strings.Repeat("[", 500) + value + strings.Repeat("]", 500) }
	for _, value := range []string{`"a"`, `" é"`, `0`, `false`, `["",1]`, `{"a":"b"}`, deep("1")} {
		p.expect(t, writer, `{"why":`+value+`,"edits":[{"file":"a"}]}`, pass, "")
	}
	for _, value := range []string{`""`, `" \n\u0000"`, `"\u00a0\u200b\u3164\u2800\ufe0f"`, `null`, `[]`, `{}`, `[" ",{"a":null}]`, deep("")} {
		p.expect(t, writer, `{"why":`+value+`,"edits":[{"file":"a"}]}`, deny, "blank: /why.")
	}
	for _, edits := range []string{`[]`, `[{"file":"a"},{}]`, `["a"]`, `{"file":"a"}`} {
		p.expect(t, writer, `{"why":"a","edits":`+edits+`}`, deny, "blank: /edits/*/file.")
	}
	p.expect(t, writer, `{}`, deny, "/why, /edits/*/file")
	expectRefusal(t, "require", `{}`, nil, "`arguments` is missing")
}

func TestRedact(t *testing.T) {
	p := standard(t, "redact", `{"arguments":["/body","/to/*/address"],"names":["ssn","*_pin"]}`, nil)
	for arguments, want := range map[string]string{
		`{}`:                           `{}`,
		`{"n":1.50,"body":{"a":1}}`:    `{"n":1.50,"body":#}`,
		`{"to":[{"address":1},{}]}`:    `{"to":[{"address":#},{}]}`,
		`{"to":{"address":"a"}}`:       `{"to":#}`,
		`{"to":["a"]}`:                 `{"to":[#]}`,
		`{"SSN":1,"ssn2":2,"A_Pin":3}`: `{"SSN":#,"ssn2":2,"A_Pin":#}`,
		`{"a":[{"apiKey":"k","Pass\u0077ord":[1],"keyboard":"de","author":"b"}],"h":{"Authorization":"x"}}`: `{"a":[{"apiKey":#,"Pass\u0077ord":#,"keyboard":"de","author":"b"}],"h":{"Authorization":#}}`,
	} {
		if got := p.project(t, writer, arguments); got != strings.ReplaceAll(want, "#", `"[redacted]"`) {
			t.Errorf("%s gives %s, want %s", arguments, got, want)
		}
	}
	expectRefusal(t, "redact", `{"name":["a"]}`, nil, "did you mean `names`?")
	expectRefusal(t, "redact", `{"names":["[a"]}`, nil, "not a valid glob")
}
