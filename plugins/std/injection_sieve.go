package main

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

// findWords makes the sieve stop after each of these words, and at any character that could disguise one.
// Other text that is not ASCII runs through at full speed.
func (s *sieve) findWords(words []string) {
	s.addStops(1)
	const between = 0
	inWord := s.newState()
	for b, sets := range charSets {
		if sets&alnumChars != 0 {
			s.next[b][between] = inWord
		}
	}
	s.stopAt(between, disguises)
	s.copyState(inWord, between)
	inOpener := s.copyState(s.newState(), inWord)
	s.stopAt(inOpener, formatChars)
	for _, word := range words {
		state := uint8(between)
		for i := range len(word) {
			if s.next[word[i]][state] == inWord {
				s.link(state, word[i], s.copyState(s.newState(), inOpener))
			}
			state = s.next[word[i]][state]
		}
		for b, sets := range charSets {
			if sets&alnumChars == 0 {
				s.next[b][state] = s.firstStop
			}
		}
	}
}

// stopAt makes these characters lead from a state to the stop. Other states lead where they did.
func (s *sieve) stopAt(from uint8, ranges []byteRange) {
	shared := s.states
	for _, r := range ranges {
		state := from
		for i := range len(r.lead) {
			if next := s.next[r.lead[i]][state]; next < shared {
				s.link(state, r.lead[i], s.copyState(s.newState(), next))
			}
			state = s.next[r.lead[i]][state]
		}
		for b := r.low; b <= r.high; b++ {
			s.next[b][state] = s.firstStop
		}
	}
}
