package main

import (
	"cmp"
	"slices"
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// A truth has a third value, for a test of something absent or of the wrong type. Nobody knows what the server
// will make of that, so `not` leaves it unknown, and each policy takes it in the way that is stricter.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// A condition judges a call, or within `some` and `every` an item of a list.
type condition func(item tollgate.Value) truth

// doubt says why a test was last unknown, and what to send instead. It may be empty.
var doubt string

// because adds the doubt, if there is one, to the reason of a condition that is unknown.
func because(reason string, holds truth) string {
	if holds == unknown && doubt != "" {
		return reason + " (" + doubt + ")"
	}
	return reason
}

// condition reads a setting that holds one, or returns nil if it is unset. The list is the name of the one it lies in.
func (s *settings) condition(key, list string) (c condition) {
	if value, set := s.value(key); set {
		s.table(key, value, func(s *settings) { c = readCondition(s, list) })
	}
	return c
}

func (s *settings) conditions(key, list string) (all []condition) {
	s.tables(key, func(s *settings) { all = append(all, readCondition(s, list)) })
	return all
}

// readCondition reads a table, all of whose parts must hold.
func readCondition(s *settings, list string) condition {
	parts := s.conditions("all", list)
	if options := s.conditions("any", list); options != nil {
		for i := range options {
			options[i] = negate(options[i])
		}
		parts = append(parts, negate(allOf(options)))
	}
	if inner := s.condition("not", list); inner != nil {
		parts = append(parts, negate(inner))
	}
	if test := readSubject(s, list); test != nil {
		parts = append(parts, test)
	}
	if len(parts) == 0 {
		s.refuse("argument", `is missing: write a condition such as { argument = "/branch", equals = "main" }`)
	}
	return allOf(parts)
}

func negate(c condition) condition { return func(item tollgate.Value) truth { return -c(item) } }

func allOf(parts []condition) condition {
	if len(parts) == 1 {
		return parts[0]
	}
	return func(item tollgate.Value) truth {
		all, why := yes, doubt
		for _, part := range parts {
			if holds := part(item); holds == no {
				doubt = why
				return no
			} else if holds == unknown && all == yes {
				all, why = unknown, doubt
			}
		}
		doubt = why
		return all
	}
}

// readSubject reads a pointer and the tests on its value, or returns nil if there are neither.
func readSubject(s *settings, list string) condition {
	argument, input, item := s.pointer("argument"), s.pointer("input"), s.pointer("item")
	name := cmp.Or(argument, input, list+item)
	tests := readTests(s, clip(name))
	pointer, start := argument+input+item, tollgate.Arg("")
	switch {
	case pointer != cmp.Or(argument, input, item):
		s.refuse("argument", "goes with neither `input` nor `item`: give each its own condition, in `all`")
	case item != "" && list == "":
		s.refuse("item", "is only for conditions in `some` and `every`: write `argument`")
	case tests == nil && pointer == "":
		return nil
	case tests == nil:
		s.refuse("equals", "is missing: give it or another test, such as one_of, glob, regex, above or exists")
	case name == "":
		s.refuse("argument", `is missing: name the value to test, such as argument = "/branch"`)
	case input != "":
		start, pointer = inputPart(s, input)
	}
	test, path := allOf(tests), newRoute(pointer)
	if pointer+argument+input == "" {
		return test
	}
	if argument+input == "" {
		return func(item tollgate.Value) truth { return agreed(path, item, test) }
	}
	if list == "" {
		return func(tollgate.Value) truth { return agreed(path, start, test) }
	}
	// The answer is the same for each item, and to find it anew would take quadratic time. No run sees another's.
	var asked bool
	var holds truth
	var why string
	return func(tollgate.Value) truth {
		if !asked {
			holds = agreed(path, start, test)
			asked, why = true, doubt
		}
		doubt = why
		return holds
	}
}

// inputPart splits off the first step of a pointer, since a look at the whole input would copy all of it.
func inputPart(s *settings, pointer string) (start tollgate.Value, rest string) {
	parts := []string{"kind", "server", "tool", "arguments", "definition", "principal", "client", "time", "tokens", "preview", "result"}
	part, _, _ := strings.Cut(pointer[1:], "/")
	if !slices.Contains(parts, part) {
		s.refuse("input", "starts with "+quote(part)+", which the input lacks: "+suggest(part, "parts", parts))
	}
	return tollgate.Input("/" + part), pointer[1+len(part):]
}

// agreed tests each value on a route. If they disagree the answer is unknown, so one is enough to deny and too few to allow.
func agreed(path route, from tollgate.Value, test condition) truth {
	if len(path) == 1 && path[0] == "" {
		return test(from)
	}
	all, first := unknown, true
	path.visit(from, func(value tollgate.Value) bool {
		holds := test(value)
		if !first && holds == -all {
			holds, doubt = unknown, ""
		}
		all, first = holds, false
		return all != unknown
	})
	return all
}
