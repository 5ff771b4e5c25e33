package main

import (
	"slices"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// A subject is the name of a tested value, as the model reads it.
type subject string

// readTests returns the tests on one value. That of `exists` is first, since it settles the rest for an absent one.
func readTests(s *settings, name string) (tests []condition) {
	of := subject(name)
	if want, set := s.flag("exists"); set {
		tests = append(tests, of.exists(want))
	}
	if value, set := s.value("equals"); set {
		tests = append(tests, of.oneOf(s, "equals", []tollgate.Value{value}))
	}
	if value, set := s.value("one_of"); set {
		tests = append(tests, of.oneOf(s, "one_of", slices.Collect(value.Items())))
	}
	if glob := s.text("glob"); glob != "" {
		tests = append(tests, of.fits(s.globs("glob", []string{glob}, "^", "$")))
	}
	if regex := s.text("regex"); regex != "" {
		tests = append(tests, of.fits(s.expression("regex", regex)))
	}
	if test := of.between(s); test != nil {
		tests = append(tests, test)
	}
	if value, set := s.value("longer_than"); set {
		tests = append(tests, of.longerThan(s, value))
	}
	if inner := s.condition("some", name+"/*"); inner != nil {
		tests = append(tests, negate(of.every(negate(inner), yes)))
	}
	if inner := s.condition("every", name+"/*"); inner != nil {
		tests = append(tests, of.every(inner, unknown)) // to some servers, an empty list means everything
	}
	return tests
}

// needs is the answer for a value that is not of the type named.
func (of subject) needs(value tollgate.Value, shape string) truth {
	if doubt = string(of) + " is missing: send " + shape; value.Exists() {
		doubt = string(of) + " has the wrong type: send " + shape
	}
	return unknown
}

func (of subject) exists(want bool) condition {
	return func(value tollgate.Value) truth {
		kind := value.Kind()
		if kind == tollgate.Null || kind == tollgate.Mismatch {
			return of.needs(value, "a value other than null, or leave it out")
		}
		return truthOf(want == (kind != tollgate.Absent))
	}
}

func (of subject) oneOf(s *settings, key string, options []tollgate.Value) condition {
	if texts, ok := readAll(options, tollgate.Value.Text); ok {
		slices.Sort(texts)
		return typed(of, "a string", tollgate.Value.Text, func(text string) truth {
			_, found := slices.BinarySearch(texts, text)
			return truthOf(found)
		})
	}
	if numbers, ok := readAll(options, tollgate.Value.Decimal); ok {
		return typed(of, "a number", tollgate.Value.Decimal, func(number tollgate.Decimal) truth {
			return truthOf(slices.ContainsFunc(numbers, func(option tollgate.Decimal) bool { return number.Compare(option) == 0 }))
		})
	}
	flags, ok := readAll(options, tollgate.Value.Bool)
	if !ok && key == "equals" {
		s.refuse(key, "must be a string, a number, true or false: for several, write `one_of`")
	} else if !ok {
		s.refuse(key, `must be a list of strings, or one of numbers: write one_of = ["…"]`)
	}
	return typed(of, "true or false", tollgate.Value.Bool, func(flag bool) truth { return truthOf(slices.Contains(flags, flag)) })
}

// readAll reports whether there are values, and all of one type.
func readAll[T any](values []tollgate.Value, read func(tollgate.Value) (T, bool)) (all []T, ok bool) {
	for _, value := range values {
		one, ok := read(value)
		if !ok {
			return nil, false
		}
		all = append(all, one)
	}
	return all, all != nil
}

func typed[T any](of subject, shape string, read func(tollgate.Value) (T, bool), test func(T) truth) condition {
	return func(value tollgate.Value) truth {
		if content, ok := read(value); ok {
			return test(content)
		}
		return of.needs(value, shape)
	}
}

func (of subject) fits(pattern *automaton) condition {
	tooVaried := string(of) + " is too long for the rule's pattern to judge: send less at a time"
	return typed(of, "a string", tollgate.Value.Text, func(text string) truth {
		holds := pattern.search(text)
		if holds == unknown {
			doubt = tooVaried
		}
		return holds
	})
}

func (of subject) longerThan(s *settings, setting tollgate.Value) condition {
	most, ok := setting.Int()
	if !ok || most < 0 {
		s.refuse("longer_than", "must be a whole number of bytes: write longer_than = 4096, for example")
	}
	return func(value tollgate.Value) truth {
		if kind, text := value.Read(); kind == tollgate.String || kind == tollgate.Array || kind == tollgate.Object {
			return truthOf(int64(len(text)) > most)
		}
		return of.needs(value, "a string, a list or an object")
	}
}

// between returns one test for all bounds on a number, or nil if there are none.
func (of subject) between(s *settings) condition {
	type bound struct {
		number      tollgate.Decimal
		least, most int // of the comparison with it
	}
	var bounds []bound
	read := func(key string, least, most int) {
		if value, set := s.value(key); set {
			number, ok := value.Decimal()
			if bounds = append(bounds, bound{number, least, most}); !ok {
				s.refuse(key, "must be a number: write it without quotes")
			}
		}
	}
	read("above", 1, 1)
	read("at_least", 0, 1)
	read("below", -1, -1)
	read("at_most", -1, 0)
	if bounds == nil {
		return nil
	}
	return typed(of, "a number", tollgate.Value.Decimal, func(number tollgate.Decimal) truth {
		for i := range bounds {
			if order := number.Compare(bounds[i].number); order < bounds[i].least || order > bounds[i].most {
				return no
			}
		}
		return yes
	})
}

func (of subject) every(test condition, ifEmpty truth) condition {
	isEmpty := string(of) + " is empty: send at least one item"
	return func(list tollgate.Value) truth {
		if list.Kind() != tollgate.Array {
			return of.needs(list, "a list")
		}
		all, why, first := ifEmpty, isEmpty, true
		for item := range list.Items() {
			if holds := test(item); holds < all || first {
				all, why, first = holds, doubt, false
			}
			if all == no {
				break
			}
		}
		doubt = why
		return all
	}
}
