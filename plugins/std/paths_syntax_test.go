package main

import (
	"strings"
	"testing"
)

// The module is the same on every system, but only on Windows do real files reach these branches.
func TestWindowsSyntax(t *testing.T) {
	for value, want := range map[string]string{
		`c:\w\a.txt`:     "c:/w/a.txt",
		`C:/w/../a`:      "C:/w/../a",
		`.\sub\a.txt`:    "C:/w/./sub/a.txt",
		`..\a`:           "",
		`C:a`:            "",
		`C:`:             "",
		`\a`:             "",
		`/c/w/a`:         "",
		`\\host\share\a`: "",
		`\\?\C:\w\a`:     "",
		`C:\w\a:stream`:  "",
		`C:\w\.env.`:     "",
		`C:\w\sub \a`:    "",
		`file:///C:/w/a`: "",
	} {
		got, doubt := pathSyntax{windows: true}.absolute(value, "C:/w")
		if got != want || (doubt == "") == (want == "") {
			t.Errorf("%s reads as %q (%s), want %q", value, got, doubt, want)
		}
	}
	if got := clean("C:/w/../../a/"); got != "C:/a" {
		t.Errorf("cleaning gives %s, want C:/a", got)
	}
}

func FuzzPathSyntax(f *testing.F) {
	for _, seed := range []string{"", "/", "a/../..", `C:\a`, " 'a'", "~/a", "%2e", "file:///a", "a\x00"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, value string, windows bool) {
		syntax, base := pathSyntax{windows}, "/w"
		if windows {
			base = "C:/w"
		}
		syntax.guess(value, base)
		name, doubt := syntax.absolute(value, base)
		if doubt != "" {
			return
		}
		if !syntax.isAbsolute(name) || strings.ContainsAny(name, "\\\x00") || strings.TrimSpace(value) != value {
			t.Errorf("%q is taken for %q without doubt", value, name)
		}
		if _, ok := within(base, clean(name)); !ok && !syntax.isAbsolute(syntax.slashed(value)) {
			t.Errorf("the relative %q leaves its base, for %q", value, name)
		}
	})
}
