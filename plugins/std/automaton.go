package main

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// An automaton tells whether a regular expression occurs in a text, at the cost of a table lookup for each character.
// Package regexp spends over 500 fuel a byte, which is all that a run has. A state is built when it is first reached.
type automaton struct {
	program *syntax.Prog
	alphabet

	// next has a row for each state, with an entry for each class. A state is known by the index of its row.
	next   []int32
	states []state
	rows   map[string]int32
	start  int32
	seen   []int // for each instruction, the step that last visited it
	steps  int
}

// A state is where the program's threads stand after some text.
type state struct {
	threads []rune // instructions, as runes so that they convert to a map's key
	last    rune   // stands for the character before, or is -1
	atEnd   truth  // if the text ends here
}

// What next holds in place of a state. As rows, these lie in the zeros before start, so a step from one is unbuilt.
const (
	unbuilt = iota
	occurs
	neverOccurs
)

// Some expressions have millions of states, so the work on new ones is rationed. Its unit is about 2,000 fuel.
var (
	building  int     // what is left in this run
	inAdvance = 6_000 // what is left for init, where states are built so that most calls need no new one
)

const (
	buildPerRun     = 15_000
	bytesPerBuild   = 32     // a text earns a unit for each so many bytes
	buildInAdvance  = 2_000  // for one expression
	buildTransition = 4      // on top of 1 for each instruction visited
	maxInstructions = 10_000 // below the surrogates, which a string cannot hold
)

func newAutomaton(expression string) (*automaton, error) {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	if len(program.Inst) > maxInstructions {
		return nil, &syntax.Error{Code: syntax.ErrLarge, Expr: expression}
	}
	a := &automaton{program: program, rows: map[string]int32{}, seen: make([]int, len(program.Inst))}
	a.classify(program)
	a.next, a.states = make([]int32, 2*len(a.samples)), make([]state, 2)
	a.start = a.row(nil, -1)
	building = min(inAdvance, buildInAdvance)
	inAdvance -= building
	for row := a.start; int(row) < len(a.next) && building > 0; row += int32(len(a.samples)) {
		a.accepts(row)
		for class := firstClass; class < len(a.samples) && a.samples[class] < utf8.RuneSelf; class++ {
			a.step(row, int32(class))
		}
	}
	inAdvance, building = inAdvance+max(0, building), buildPerRun
	return a, nil
}

// search is unknown only if the run has built all the states that it may.
func (a *automaton) search(text string) truth {
	at := a.start
	building += len(text) / bytesPerBuild
	for {
		if at, text = a.skim(at, text); text == "" {
			return a.accepts(at)
		}
		rest, lastMixed := "", 0
		for i, r := range text {
			if a.ofByte[text[i]] < firstClass {
				lastMixed = i
			} else if i > lastMixed+utf8.UTFMax { // more than a space between words
				rest = text[i:]
				break
			}
			recent := &a.recent[uint8(r)]
			if recent.r != r || recent.class == mixedClass {
				recent.r, recent.class = r, a.classOf(r)
			}
			class := recent.class
			to := a.next[at+class]
			if to == unbuilt {
				to = a.step(at, class)
			}
			if at = to; at < a.start {
				return [...]truth{unbuilt: unknown, occurs: yes, neverOccurs: no}[at]
			}
		}
		text = rest
	}
}

// skim follows built transitions, as far as each byte tells its class.
func (a *automaton) skim(at int32, text string) (reached int32, rest string) {
	// A row and a class are always within next, and a check would double the cost.
	next, class, row, i := (*[1 << 28]uint32)(unsafe.Pointer(unsafe.SliceData(a.next))), &a.ofByte, uint(at), 0
	step := func(row uint, b byte) uint { return uint(next[(row+uint(class[b]))%uint(len(next))]) }
	start := uint(a.start)
	for ; i+8 <= len(text); i += 8 {
		b := peek(text, i)
		to := step(step(step(step(step(step(step(step(row, b[0]), b[1]), b[2]), b[3]), b[4]), b[5]), b[6]), b[7])
		if to < start {
			break
		}
		row = to
	}
	for ; i < len(text); i++ {
		to := step(row, peek(text, i)[0])
		if to < start {
			break
		}
		row = to
	}
	return int32(row), text[i:]
}

func (a *automaton) accepts(row int32) truth {
	at := &a.states[int(row)/len(a.samples)]
	if at.atEnd == unknown {
		_, matched := a.advance(at, -1)
		at.atEnd = truthOf(matched)
	}
	return at.atEnd
}

// step builds a transition, if it may.
func (a *automaton) step(row, class int32) (to int32) {
	if building <= 0 {
		return unbuilt
	}
	building -= buildTransition + len(a.samples)/32
	switch threads, matched := a.advance(&a.states[int(row)/len(a.samples)], a.samples[class]); {
	case matched:
		to = occurs
	case len(threads) == 0 && a.program.StartCond()&syntax.EmptyBeginText != 0:
		to = neverOccurs
	default:
		to = a.row(threads, a.samples[class])
	}
	a.next[row+class] = to
	return to
}

// advance runs all threads, and a new one, over r. It reports whether one matched before r.
func (a *automaton) advance(from *state, r rune) (threads []rune, matched bool) {
	a.steps++
	context := syntax.EmptyOpContext(from.last, r)
	todo := append(append(make([]rune, 0, 32), from.threads...), rune(a.program.Start))
	for len(todo) > 0 {
		pc := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; a.seen[pc] == a.steps {
			continue
		}
		a.seen[pc] = a.steps
		building--
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, rune(inst.Out), rune(inst.Arg))
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, rune(inst.Out))
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				todo = append(todo, rune(inst.Out))
			}
		default:
			if inst.MatchRune(r) {
				threads = append(threads, rune(inst.Out))
			}
		}
	}
	return threads, false
}

// row returns the state for these threads, which it adds if it is new.
func (a *automaton) row(threads []rune, last rune) int32 {
	switch {
	case syntax.IsWordChar(last):
		last = 'a'
	case last != '\n' && last != -1:
		last = ' '
	}
	slices.Sort(threads)
	threads = slices.Compact(threads)
	key := string(last) + string(threads)
	if a.rows[key] == unbuilt {
		a.rows[key] = int32(len(a.next))
		a.next, a.states = append(a.next, make([]int32, len(a.samples))...), append(a.states, state{threads: threads, last: last})
		a.next[a.rows[key]+innerClass] = a.rows[key]
	}
	return a.rows[key]
}
