package main

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func agreesWithRegexp(t interface{ Fatalf(string, ...any) }, expression string, texts ...string) {
	oracle, err := regexp.Compile(expression)
	a, ours := newAutomaton(expression)
	if err != nil && ours == nil || err == nil && ours != nil && !strings.Contains(ours.Error(), "too large") {
		t.Fatalf("%q: regexp says %v, and the automaton %v", expression, err, ours)
	}
	for _, text := range texts {
		if ours != nil {
			return
		}
		if got := a.search(text); got != truthOf(oracle.MatchString(text)) && (got != unknown || building > 0) {
			t.Fatalf("%q on %q gives %v", expression, text, got)
		}
	}
}

func TestAutomatonAgreesWithRegexp(t *testing.T) {
	atoms := rapid.SampledFrom(strings.Fields(`a b k K é . \b \B ^ $ \A \z \s \w \W \pL [^a] [a-é] \p{Han} [\x{400}-\x{47F}] \n (?i) (?m) (?s) | (a|b) (a*) (|k) (?:ab)+ a? b{2} .* .{2,9} \x{FFFD} [^\x00-\x{10FFFF}]`))
	letters := rapid.SampledFrom([]string{"a", "b", "k", "K", "\u212a", "é", "É", "ǩ", " ", "\n", "_", "\x00", "\xff", "\xed\xa0\x80", "😀", "я", "中", "\u0800", "\U0010FFFF"})
	joined := func(parts *rapid.Generator[string], most int) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(parts, 0, most), func(s []string) string { return strings.Join(s, "") })
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			agreesWithRegexp(t, joined(atoms, 6).Draw(t, "expression"), rapid.SliceOfN(joined(letters, 20), 20, 20).Draw(t, "texts")...)
		}
	})
}

func FuzzAutomaton(f *testing.F) {
	f.Add(`(?i)^\b(a|é)+.$`, "AÉ\n")
	f.Fuzz(func(t *testing.T, expression, text string) {
		agreesWithRegexp(t, expression, strings.ToValidUTF8(text, "\xed\xa0\x80")) // the host gives no other
	})
}

func FuzzGlob(f *testing.F) {
	f.Add(`**/a{b,[!c-d]}?\*`)
	f.Fuzz(func(t *testing.T, glob string) {
		glob = strings.ToValidUTF8(glob, "")
		expression, ok := globExpression(glob)
		a, err := newAutomaton("^" + expression + "$")
		if !strings.ContainsAny(glob, `*?[{\`) && (!ok || err == nil && (a.search(glob) == no || a.search(glob+"x") == yes)) {
			t.Fatalf("%q is not literal", glob)
		}
	})
}
