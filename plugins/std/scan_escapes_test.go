package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	modelEscape = regexp.MustCompile(`\\+(?:["/bfnrt]|u[dD][89abAB][[:xdigit:]]{2}\\+u[dD][c-fC-F][[:xdigit:]]{2}|u[[:xdigit:]]{4})`)
	backslashes = regexp.MustCompile(`\\+`)
)

// checkUnescape holds unescape to package json, and each place in its result to the place in text.
func checkUnescape(t interface{ Fatalf(string, ...any) }, text string) {
	model := func(text string) string {
		return modelEscape.ReplaceAllStringFunc(text, func(escape string) (plain string) {
			if err := json.Unmarshal([]byte(`"`+backslashes.ReplaceAllString(escape, `\`)+`"`), &plain); err != nil {
				t.Fatalf("%s: %v", escape, err)
			}
			return plain
		})
	}
	got := unescape(strings.Clone(text))
	if want := model(text); got != want {
		t.Fatalf("%q is decoded as %q, want %q", text, got, want)
	}
	m := newEscapeMap(text)
	for i := range got {
		if i%11 < 2 && model(text[:m.index(i)]) != got[:i] {
			t.Fatalf("byte %d of %q is not byte %d of %q", i, got, m.index(i), text)
		}
	}
}

func TestUnescapeAgreesWithItsModel(t *testing.T) {
	pieces := rapid.SampledFrom([]string{`\`, `\n`, `\"`, `\\/`, `\u0041`, `\u005c`, `\u4e16`, `\ud83d`, `\ude00`, `\u12`, "n", "é", "seven b", strings.Repeat("long ", 15)})
	rapid.Check(t, func(t *rapid.T) { checkUnescape(t, strings.Join(rapid.SliceOfN(pieces, 0, 30).Draw(t, "pieces"), "")) })
}

func FuzzUnescape(f *testing.F) {
	f.Add(`a\\\"b\ud83d\\ude00 and some more \x\`)
	f.Fuzz(func(t *testing.T, text string) { checkUnescape(t, text) })
}
