package config

import (
	"path/filepath"
	"strings"
	"testing"
)

const toolTableHead = "[servers.s]\ncommand = 'x'\n[servers.s.tools.t]\n"

func TestBadToolTables(t *testing.T) {
	path := filepath.Join(scratchHome(t), "t.toml")
	for table, want := range map[string]string{
		``:                                       "says nothing",
		`vray = {}`:                              "vary",
		`vary = { "id" = "a" }`:                  "not a JSON Pointer",
		`vary = { "" = "a" }`:                    "not a JSON Pointer",
		`vary = { "/id" = "a)|(.*" }`:            "cannot be read",
		`vary = { "/a" = "a", "/a/b" = "b" }`:    "inside the other",
		`preview = {}`:                           "names no tool",
		`preview = { tool = "t", server = "z" }`: `unknown server "z"`,
		`preview = { tool = "t", arguments = { a = { form = "/a" } } }`:            `"form"`,
		`preview = { tool = "t", arguments = { a = { from = "a" } } }`:             "not a JSON Pointer",
		`preview = { tool = "t", arguments = { a = { from = "/a", value = 1 } } }`: "one source",
	} {
		if _, err := Load(write(t, path, toolTableHead+table)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", table, err, want)
		}
	}
}

func TestAPatternMatchesAsAWhole(t *testing.T) {
	field := load(t, scratchHome(t), toolTableHead+`vary = { "/id" = "(?m)^a$|b" }`).Servers[0].Tools[0].Vary[0]
	for text, want := range map[string]bool{"a": true, "b": true, "ab": false, "a\n": false, "x\na": false, "": false} {
		if got := field.Whole.MatchString(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
