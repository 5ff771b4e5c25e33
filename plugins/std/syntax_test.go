package main

import (
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func FuzzURL(f *testing.F) {
	for _, seed := range []string{"https://Good.test.:8080/a?b#c", "http://[2606:4700::1]/", "http://8.8.8.8?a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		to, problem := parseURL(text)
		if problem != "" || to.scheme != "http" && to.scheme != "https" {
			return
		}
		if theirs, err := url.Parse(text); err == nil {
			host, _ := parseHost(strings.TrimSuffix(theirs.Host, ":"+theirs.Port()))
			if host != to.host || theirs.Port() != to.port || theirs.User != nil {
				t.Fatalf("%q is on %v, but to net/url on %s", text, to, theirs.Host)
			}
		}
	})
}

// The oracle reads the text as Bash.
func FuzzCommand(f *testing.F) {
	for _, seed := range []string{`git  commit -m "a \"b\" \c" 'd$e'f ''`, "a HEAD~1 b=é", "a;b"} {
		f.Add(seed)
	}
	var reader commandReader
	f.Fuzz(func(t *testing.T, text string) {
		ours, problem := reader.read("run " + text)
		if problem != "" || !utf8.ValidString(text) { // the host gives no other, but for surrogates
			return
		}
		file, err := syntax.NewParser().Parse(strings.NewReader("run "+text), "")
		if err != nil || len(file.Stmts) != 1 || file.Stmts[0].Redirs != nil {
			t.Fatalf("%q is not one command: %v", text, err)
		}
		words, err := expand.Fields(nil, file.Stmts[0].Cmd.(*syntax.CallExpr).Args...)
		if theirs := command(strings.Join(words, "\x00") + "\x00"); err != nil || theirs != ours {
			t.Fatalf("%q has the words %q, not %q: %v", text, theirs, ours, err)
		}
	})
}
