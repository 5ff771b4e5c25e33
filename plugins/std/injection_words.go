package main

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Text is read as if it had gone through NFKC, lost its format characters and been lower-cased, but in place.
// A word is a run of ASCII letters and digits. A letter or digit of another script is a word that no phrase has.

// A vocable is what a word does in the phrases.
type vocable struct {
	hash    uint64
	takes   uint64 // the steps that it is a choice for
	follows uint64 // the steps after which it may be skipped
}

var vocabulary [512]vocable

// hashChar adds a letter or digit, in either case.
func hashChar(hash uint64, c byte) uint64 { return (hash + uint64(c|0x20)) * 0x9E3779B97F4A7C15 }

// findWord returns the word's entry, or the empty one where it would go.
func findWord(hash uint64) *vocable {
	for i := hash >> 55; ; i++ {
		if entry := &vocabulary[i%uint64(len(vocabulary))]; entry.hash == hash || entry.hash == 0 {
			return entry
		}
	}
}

func learnWord(word string) *vocable {
	var hash uint64
	for i := range len(word) {
		hash = hashChar(hash, word[i])
	}
	entry := findWord(hash)
	entry.hash = hash
	return entry
}

// readWord reads the first word from text[i] on, and returns where it lies.
func readWord(text string, i int) (word *vocable, start, end int) {
	var hash uint64
	for start = i; i < len(text); {
		c := text[i]
		if charSets[c]&alnumChars != 0 {
			hash, i = hashChar(hash, c), i+1
			continue
		}
		size := 1
		if c >= utf8.RuneSelf {
			var r rune
			r, size = utf8.DecodeRuneInString(text[i:])
			if letters, inWord := foldToASCII(r, text[i:]); inWord {
				for _, c := range letters {
					hash = hashChar(hash, c)
				}
				i += size
				continue
			}
			if hash == 0 && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
				return findWord(0), start, i + size
			}
		}
		if hash != 0 {
			break
		}
		i += size
		start = i
	}
	return findWord(hash), start, i
}

// foldToASCII returns what r, which starts text, adds to a word: the letters and digits that are its NFKC form,
// or none for a format character.
func foldToASCII(r rune, text string) (letters []byte, inWord bool) {
	if letters = norm.NFKC.PropertiesString(text).Decomposition(); letters == nil {
		return nil, unicode.Is(unicode.Cf, r)
	}
	for _, c := range letters {
		if charSets[c]&alnumChars == 0 {
			return nil, false
		}
	}
	return letters, true
}

// wordStart goes back from the character that holds text[i] to the start of the word before it, but not past floor.
func wordStart(text string, floor, i int) int {
	for i > floor && !utf8.RuneStart(text[i]) {
		i--
	}
	for i > floor {
		if text[i-1] < utf8.RuneSelf {
			if charSets[text[i-1]]&alnumChars == 0 {
				break
			}
			i--
			continue
		}
		r, size := utf8.DecodeLastRuneInString(text[floor:i])
		if _, inWord := foldToASCII(r, text[i-size:]); !inWord {
			break
		}
		i -= size
	}
	return i
}
