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

// A byteRange is the characters whose UTF-8 starts with lead, and goes on with a byte from low to high.
type byteRange struct {
	lead      string
	low, high byte
}

// formatChars holds every format character that disguises does not.
var formatChars = []byteRange{
	{"\xC2", 0xAD, 0xAD}, {"", 0xD8, 0xDC}, {"\xE0", 0xA2, 0xA3}, {"\xE1", 0xA0, 0xA0},
	{"\xE2\x80", 0x8B, 0x8F}, {"\xE2\x80", 0xAA, 0xAE}, {"\xEF", 0xBB, 0xBB}, {"\xEF", 0xBF, 0xBF}, {"", 0xF0, 0xF3},
}

// disguises holds every character whose NFKC form is ASCII letters, with or without digits.
var disguises = []byteRange{
	{"\xC2", 0xAA, 0xAA}, {"\xC2", 0xBA, 0xBA}, {"\xC4", 0xB2, 0xB3}, {"\xC5", 0xBF, 0xBF}, {"\xC7", 0x87, 0x8C}, {"\xC7", 0xB1, 0xB3},
	{"\xCA", 0xB0, 0xB8}, {"\xCB", 0xA1, 0xA3}, {"\xE1", 0xB4, 0xB6}, {"\xE2", 0x81, 0x85}, {"\xE2", 0x92, 0x93}, {"\xE2", 0xB1, 0xB1},
	{"\xE3", 0x89, 0x8F}, {"\xEA", 0x9F, 0x9F}, {"\xEF", 0xAC, 0xAC}, {"\xEF\xBC", 0xA1, 0xBA}, {"\xEF\xBD", 0x81, 0x9A},
	{"\xF0\x90", 0x9E, 0x9E}, {"\xF0", 0x9C, 0x9D}, {"\xF0\x9F", 0x84, 0x86},
}

// sieveWords makes the sieve stop after each of these words, and at any character that could disguise one.
// Other text that is not ASCII runs through at full speed.
func sieveWords(words []string) {
	resetSieve(1)
	const between = 0
	inWord := newState()
	for b, sets := range charSets {
		if sets&alnumChars != 0 {
			sieve.next[b][between] = inWord
		}
	}
	stopAt(between, disguises)
	copyState(inWord, between)
	inOpener := copyState(newState(), inWord)
	stopAt(inOpener, formatChars)
	for _, word := range words {
		state := uint8(between)
		for i := range len(word) {
			if sieve.next[word[i]][state] == inWord {
				linkStates(state, word[i], copyState(newState(), inOpener))
			}
			state = sieve.next[word[i]][state]
		}
		for b, sets := range charSets {
			if sets&alnumChars == 0 {
				sieve.next[b][state] = sieve.firstStop
			}
		}
	}
}

// stopAt makes these characters lead from a state to the stop. Other states lead where they did.
func stopAt(from uint8, ranges []byteRange) {
	shared := sieve.states
	for _, r := range ranges {
		state := from
		for i := range len(r.lead) {
			if next := sieve.next[r.lead[i]][state]; next < shared {
				linkStates(state, r.lead[i], copyState(newState(), next))
			}
			state = sieve.next[r.lead[i]][state]
		}
		for b := r.low; b <= r.high; b++ {
			sieve.next[b][state] = sieve.firstStop
		}
	}
}
