package audit

import (
	"bytes"
	"unicode/utf8"
)

const sketchBits = 15

// A sketch is a Bloom filter of the runs of three and of four bytes in some texts, whatever their case.
type sketch [1 << sketchBits / 8]byte

// add takes the text as lower gives it, or one of ASCII in any case.
func (s *sketch) add(text []byte) {
	set := func(run uint32) {
		bit := run * 0x9e3779b1 >> (32 - sketchBits)
		s[bit/8] |= 1 << (bit % 8)
	}
	var run uint32
	for i, b := range text {
		if run = run<<8 | uint32(b|0x20); i >= 2 {
			set(run & 0xffffff)
		}
		if i >= 3 {
			set(run)
		}
	}
}

// addBody does without a lowered copy of a body that is ASCII, as nearly all are.
func (s *sketch) addBody(body []byte) {
	if !isASCII(body) {
		body = bytes.ToLower(body)
	}
	s.add(body)
}

func isASCII(text []byte) bool { return utf8.Valid(text) && utf8.RuneCount(text) == len(text) }

// lacks returns a test of whether a stored sketch shows that none of its texts holds the lowered one. It is nil if the text is too short to tell.
func lacks(lowered []byte) func(stored []byte) bool {
	var wanted sketch
	wanted.add(lowered)
	var places []int
	for i, bits := range wanted {
		if bits != 0 {
			places = append(places, i)
		}
	}
	if places == nil {
		return nil
	}
	return func(stored []byte) bool {
		for _, i := range places {
			if len(stored) == len(wanted) && wanted[i]&^stored[i] != 0 {
				return true
			}
		}
		return false
	}
}
