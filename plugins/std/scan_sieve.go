package main

// A sieve is the one pass over every byte: a state machine that stops only where something may start.
// It does not depend on settings. So it is built with the module, and no switch between rules has to copy it.
//
// A scan starts in state 0. The states from firstStop up are stops, and lead only to themselves.
type sieve struct {
	next      [256][256]uint8 // by byte and state, so that no index needs a check
	states    uint8           // below this are the states in use that are not stops
	firstStop uint8
}

func (s *sieve) addStops(stops int) {
	s.states, s.firstStop = 1, uint8(256-stops)
	for b := range s.next {
		for stop := 256 - stops; stop < 256; stop++ {
			s.next[b][stop] = uint8(stop)
		}
	}
}

func (s *sieve) newState() uint8 {
	if s.states == s.firstStop {
		panic("the sieve has more than 256 states")
	}
	s.states++
	return s.states - 1
}

// copyState makes a state lead where another does, and returns it.
func (s *sieve) copyState(state, like uint8) uint8 {
	for b := range s.next {
		s.next[b][state] = s.next[b][like]
	}
	return state
}

// link makes a byte lead from one state to another. A letter does so in either case.
func (s *sieve) link(from uint8, b byte, to uint8) {
	s.next[b][from] = to
	if charSets[b]&letterChars != 0 {
		s.next[b^0x20][from] = to
	}
}

// An anchor is text in any case, and then one more byte out of several.
type anchor struct{ text, then string }

func anchorOf(text string) anchor { return anchor{text[:len(text)-1], text[len(text)-1:]} }

// findAnchors builds the Aho-Corasick machine whose n-th stop is the end of the n-th anchor. No anchor may hold another.
func (s *sieve) findAnchors(anchors []anchor) {
	s.addStops(len(anchors))
	// A prefix's state starts as a copy of its fallback: the state of the longest prefix that it ends with.
	// Prefixes grow in step, so the fallback is complete by then.
	var at, fallback [256]uint8 // by anchor, and by state
	for depth, growing := 0, true; growing; depth++ {
		growing = false
		level := s.states
		for n, a := range anchors {
			switch {
			case depth == len(a.text):
				for i := range len(a.then) {
					s.link(at[n], a.then[i], s.firstStop+uint8(n))
				}
			case depth < len(a.text):
				growing = true
				b := a.text[depth]
				if s.next[b][at[n]] < level {
					state := s.newState()
					fallback[state] = s.next[b][at[n]] // as copied from the parent's own fallback
					s.link(at[n], b, state)
				}
				at[n] = s.next[b][at[n]]
			}
		}
		for state := level; state < s.states; state++ {
			s.copyState(state, fallback[state])
		}
	}
}

// sift runs the sieve from text[from]. It returns which stop it reached and the index after the byte that led there, or -1.
func (s *sieve) sift(text string, from int) (stop, end int) {
	next, firstStop := &s.next, s.firstStop
	var state uint8
	// In Go's Wasm a branch costs more than a step, so there is one test for many bytes.
	for ; from+16 <= len(text); from += 16 {
		b := peek(text, from)
		to := next[b[3]][next[b[2]][next[b[1]][next[b[0]][state]]]]
		to = next[b[7]][next[b[6]][next[b[5]][next[b[4]][to]]]]
		if to >= firstStop {
			break
		}
		state = to
		to = next[b[11]][next[b[10]][next[b[9]][next[b[8]][to]]]]
		to = next[b[15]][next[b[14]][next[b[13]][next[b[12]][to]]]]
		if to >= firstStop {
			from += 8
			break
		}
		state = to
	}
	for ; from < len(text); from++ {
		if state = next[peek(text, from)[0]][state]; state >= firstStop {
			return int(state - firstStop), from + 1
		}
	}
	return -1, len(text)
}
