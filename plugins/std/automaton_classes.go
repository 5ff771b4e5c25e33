package main

import (
	"math"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// An alphabet puts the characters that a program cannot tell apart into classes.
type alphabet struct {
	bounds  []rune  // where each run of like characters starts
	classes []int32 // for each run
	samples []rune  // one for each class
	// ofByte has the class of all characters that start with a byte, if they share one.
	ofByte [256]uint8
	recent [256]struct{ r, class int32 } // by a character's low byte
}

// The classes that are of bytes alone.
const (
	mixedClass = iota // the character must be decoded
	innerClass        // the byte goes on a character, and changes no state
	firstClass
)

func (a *alphabet) classify(program *syntax.Prog) {
	// What ^, $ and \b look at comes first.
	sets := []*syntax.Inst{{Rune: []rune{'\n', '\n'}}, {Rune: []rune("09AZ__az")}}
	for i := range program.Inst {
		inst := &program.Inst[i]
		same := func(set *syntax.Inst) bool { return set.Arg == inst.Arg && slices.Equal(set.Rune, inst.Rune) }
		if len(inst.Rune) > 0 && !slices.ContainsFunc(sets, same) {
			sets = append(sets, inst)
		}
	}
	a.bounds = []rune{0}
	for _, set := range sets {
		for i, r := range set.Rune {
			a.bounds = append(a.bounds, r+rune(i%2))
		}
		if first := set.Rune[0]; len(set.Rune) == 1 {
			a.bounds = append(a.bounds, first+1)
			for r := unicode.SimpleFold(first); r != first && syntax.Flags(set.Arg)&syntax.FoldCase != 0; r = unicode.SimpleFold(r) {
				a.bounds = append(a.bounds, r, r+1)
			}
		}
	}
	slices.Sort(a.bounds)
	a.bounds = slices.Compact(a.bounds)

	classes := []string{mixedClass: "\xff", innerClass: "\xff"}
	a.samples = make([]rune, firstClass)
	for _, r := range a.bounds {
		var memberOf []rune
		for i, set := range sets {
			if set.MatchRune(r) {
				memberOf = append(memberOf, rune(i))
			}
		}
		class := slices.Index(classes, string(memberOf))
		if class < 0 {
			class, classes, a.samples = len(classes), append(classes, string(memberOf)), append(a.samples, r)
		}
		a.classes = append(a.classes, int32(class))
	}
	a.classifyBytes()
}

func (a *alphabet) classifyBytes() {
	for b := range 0xF5 {
		first, last := rune(b), rune(b)
		switch {
		case b < utf8.RuneSelf:
		case b < 0xC0:
			a.ofByte[b] = innerClass
			continue
		case b < 0xC2, b == 0xED: // what they start may be no character
			continue
		case b < 0xE0:
			first, last = first&0x1F<<6, first&0x1F<<6|(1<<6-1)
		case b < 0xF0:
			first, last = max(0x800, first&0xF<<12), first&0xF<<12|(1<<12-1)
		default:
			first, last = max(0x10000, first&7<<18), min(unicode.MaxRune, first&7<<18|(1<<18-1))
		}
		if run := a.runOf(first); (run+1 == len(a.bounds) || a.bounds[run+1] > last) && a.classes[run] <= math.MaxUint8 {
			a.ofByte[b] = uint8(a.classes[run]) // those of ASCII come first, so they all fit
		}
	}
}

// alias makes one ASCII character count as another.
func (a *alphabet) alias(c, like byte) { a.ofByte[c] = a.ofByte[like] }

func (a *alphabet) classOf(r rune) int32 {
	if r < utf8.RuneSelf {
		return int32(a.ofByte[uint8(r)])
	}
	return a.classes[a.runOf(r)]
}

func (a *alphabet) runOf(r rune) int {
	run, starts := slices.BinarySearch(a.bounds, r)
	if !starts {
		run--
	}
	return run
}
