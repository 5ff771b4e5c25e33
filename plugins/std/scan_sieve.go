package main

// The sieve is the one pass over every byte: a state machine that stops only where something may start.
// Each rule has a memory of its own, so one table serves whichever policy's init fills it.
//
// A scan starts in state 0. The states from firstStop up are stops, and lead only to themselves.
var sieve struct {
	next      [256][256]uint8 // by byte and state, so that no index needs a check
	states    uint8           // below this are the states in use that are not stops
	firstStop uint8
}

func resetSieve(stops int) {
	sieve.states, sieve.firstStop = 1, uint8(256-stops)
	for b := range sieve.next {
		sieve.next[b][0] = 0
		for stop := 256 - stops; stop < 256; stop++ {
			sieve.next[b][stop] = uint8(stop)
		}
	}
}

func newState() uint8 {
	if sieve.states == sieve.firstStop {
		panic("the sieve has more than 256 states")
	}
	sieve.states++
	return sieve.states - 1
}

// copyState makes a state lead where another does, and returns it.
func copyState(state, like uint8) uint8 {
	for b := range sieve.next {
		sieve.next[b][state] = sieve.next[b][like]
	}
	return state
}

// linkStates makes a byte lead from one state to another. A letter does so in either case.
func linkStates(from uint8, b byte, to uint8) {
	sieve.next[b][from] = to
	if charSets[b]&letterChars != 0 {
		sieve.next[b^0x20][from] = to
	}
}

// An anchor is text in any case, and then one more byte out of several.
type anchor struct{ text, then string }

// sieveAnchors builds the Aho-Corasick machine whose n-th stop is the end of the n-th anchor. No anchor may hold another.
func sieveAnchors(anchors []anchor) {
	resetSieve(max(len(anchors), 1))
	// A prefix's state starts as a copy of its fallback: the state of the longest prefix that it ends with.
	// Prefixes grow in step, so the fallback is complete by then.
	var at, fallback [256]uint8 // by anchor, and by state
	for depth, growing := 0, true; growing; depth++ {
		growing = false
		level := sieve.states
		for n, a := range anchors {
			switch {
			case depth == len(a.text):
				for i := range len(a.then) {
					linkStates(at[n], a.then[i], sieve.firstStop+uint8(n))
				}
			case depth < len(a.text):
				growing = true
				b := a.text[depth]
				if sieve.next[b][at[n]] < level {
					state := newState()
					fallback[state] = sieve.next[b][at[n]] // as copied from the parent's own fallback
					linkStates(at[n], b, state)
				}
				at[n] = sieve.next[b][at[n]]
			}
		}
		for state := level; state < sieve.states; state++ {
			copyState(state, fallback[state])
		}
	}
}

// sift runs the sieve from text[from]. It returns which stop it reached and the index after the byte that led there, or -1.
func sift(text string, from int) (stop, end int) {
	next, firstStop := &sieve.next, sieve.firstStop
	var state uint8
	// In Go's Wasm a branch costs more than a step, so there is one test for many bytes.
	for ; from+16 <= len(text); from += 16 {
		b := peek(text, from)
		s := next[b[3]][next[b[2]][next[b[1]][next[b[0]][state]]]]
		s = next[b[7]][next[b[6]][next[b[5]][next[b[4]][s]]]]
		if s >= firstStop {
			break
		}
		state = s
		s = next[b[11]][next[b[10]][next[b[9]][next[b[8]][s]]]]
		s = next[b[15]][next[b[14]][next[b[13]][next[b[12]][s]]]]
		if s >= firstStop {
			from += 8
			break
		}
		state = s
	}
	for ; from < len(text); from++ {
		if state = next[peek(text, from)[0]][state]; state >= firstStop {
			return int(state - firstStop), from + 1
		}
	}
	return -1, len(text)
}
