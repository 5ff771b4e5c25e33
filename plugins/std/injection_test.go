package main

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

// The model needs the phrases, so these tests run the scanner natively.

func buildAllPhrases() { choosePhrases(1<<len(injectionKinds) - 1) }

// normalised is the slow and obvious reading of text, with # for a letter or digit that is not ASCII.
func normalised(text string) string {
	var plain strings.Builder
	for _, r := range norm.NFKC.String(text) {
		switch {
		case unicode.Is(unicode.Cf, r):
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			plain.WriteByte(' ')
		case r > unicode.MaxASCII:
			plain.WriteString(" # ")
		default:
			plain.WriteRune(unicode.ToLower(r))
		}
	}
	return " " + strings.Join(strings.Fields(plain.String()), " ") + " "
}

func TestInjectionAgreesWithItsModel(t *testing.T) {
	buildAllPhrases()
	var phrases [][]string
	var patterns []string
	for _, kind := range injectionKinds {
		for _, phrase := range kind.phrases {
			pattern := " "
			for _, step := range phrase {
				words, repeats := strings.CutPrefix(step, anyOf)
				if pattern += "((" + strings.Join(strings.Fields(words), "|") + ") )"; repeats {
					pattern += "*"
				}
			}
			phrases, patterns = append(phrases, phrase), append(patterns, pattern)
		}
	}
	model := regexp.MustCompile(strings.Join(patterns, "|"))
	noise := rapid.SampledFrom([]string{" ", "—", "\u00a0", "，", "x", "7", "²", "я", "é", "中", "\u200b", "\u00ad", "\U000E0041", "ﬁ", "use "})
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for _, phrase := range rapid.SliceOfN(rapid.SampledFrom(phrases), 1, 2).Draw(t, "phrases") {
			for _, step := range phrase {
				for _, r := range rapid.SampledFrom(strings.Fields(step)).Draw(t, "word") + " " {
					switch spelling := rapid.IntRange(0, 40).Draw(t, "spelling"); {
					case spelling == 40:
						text.WriteString(noise.Draw(t, "noise"))
					case r >= 'a' && spelling >= 36:
						r += []rune{'A', 'ａ', '𝐚', 'ⓐ'}[spelling-36] - 'a'
					}
					text.WriteRune(r)
				}
			}
		}
		if got, want := findInjection("", text.String()) != "", model.MatchString(normalised(text.String())); got != want {
			t.Fatalf("%q gives %v, want %v", text.String(), got, want)
		}
	})
}

func TestSieveStopsAtEveryDisguise(t *testing.T) {
	buildAllPhrases()
	word := regexp.MustCompile(`^[0-9]*[A-Za-z][A-Za-z0-9]*$`)
	for r := rune(unicode.MaxASCII + 1); r <= unicode.MaxRune; r++ {
		text := string(r)
		if unicode.Is(unicode.Cf, r) {
			text = "sk" + text
		} else if norm.NFKC.IsNormalString(text) || !word.MatchString(norm.NFKC.String(text)) {
			continue
		}
		if stop, _ := phrases.sift(text, 0); stop < 0 {
			t.Errorf("the sieve passes over %U", r)
		}
	}
}
