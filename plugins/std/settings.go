package main

import (
	"iter"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// settings reads a rule's settings at init. Its methods note the first problem and go on, and status reports it.
// The keys that a policy knows are the ones that it asks for.
type settings struct {
	known   []string
	problem string

	inner *tollgate.Value // a table inside the settings, or nil for the outermost
	path  string          // to it, as messages show it
}

func (s *settings) members() iter.Seq2[string, tollgate.Value] {
	if s.inner != nil {
		return s.inner.Members()
	}
	return tollgate.Setting("").Members()
}

// value returns a setting, and whether it is there.
func (s *settings) value(key string) (tollgate.Value, bool) {
	if !slices.Contains(s.known, key) {
		s.known = append(s.known, key)
	}
	// A lookup by name would fault on "Roots", which deserves its likely spelling like any other slip.
	for name, value := range s.members() {
		if name == key {
			return value, true
		}
	}
	return tollgate.Value{}, false
}

// refuse notes a problem with a setting: the cause, then the remedy.
func (s *settings) refuse(key, problem string) {
	if s.problem == "" {
		s.problem = "setting `" + s.path + key + "` " + problem
	}
}

func (s *settings) has(key string) bool {
	_, set := s.value(key)
	return set
}

// need refuses a setting that is missing.
func (s *settings) need(key, remedy string) {
	if !s.has(key) {
		s.refuse(key, "is missing: "+remedy)
	}
}

// require refuses a list that is missing or empty.
func (s *settings) require(key string, list []string, remedy string) {
	if len(list) == 0 {
		s.refuse(key, "is missing or empty: "+remedy)
	}
}

// text returns a string that is not blank, or "" if it is unset.
func (s *settings) text(key string) string {
	value, set := s.value(key)
	if !set {
		return ""
	}
	text, _ := value.Text()
	if strings.TrimSpace(text) == "" {
		s.refuse(key, "must be a string that is not blank: write "+key+` = "…", or leave it out`)
	}
	return text
}

// reason returns a text for the model, or "" if it is unset.
func (s *settings) reason(key string) string {
	text := s.text(key)
	if len(text) > 4096 {
		s.refuse(key, "is over 4,096 bytes: shorten it")
	}
	return text
}

func (s *settings) flag(key string) (flag, set bool) {
	value, set := s.value(key)
	if !set {
		return false, false
	}
	flag, ok := value.Bool()
	if !ok {
		s.refuse(key, "must be true or false, without quotes")
	}
	return flag, true
}

// list returns a list of strings that are not blank, or nil if it is unset.
func (s *settings) list(key string) (list []string) {
	value, set := s.value(key)
	if !set {
		return nil
	}
	for item := range value.Items() {
		text, _ := item.Text()
		if strings.TrimSpace(text) == "" {
			s.refuse(key, "must be a list of strings that are not blank: write "+key+` = ["…"]`)
			return nil
		}
		list = append(list, text)
	}
	return list
}

// pointers returns a list of JSON Pointers into the arguments.
func (s *settings) pointers(key string) []string {
	pointers := s.list(key)
	for _, pointer := range pointers {
		s.checkPointer(key, pointer)
	}
	return pointers
}

// pointer returns one JSON Pointer, or "" if it is unset or bad.
func (s *settings) pointer(key string) string {
	if pointer := s.text(key); pointer != "" && s.checkPointer(key, pointer) {
		return pointer
	}
	return ""
}

func (s *settings) checkPointer(key, pointer string) (ok bool) {
	switch {
	case pointer[0] != '/':
		s.refuse(key, "holds "+quote(pointer)+", which is not a JSON Pointer: write "+quote("/"+pointer))
	case strings.Count(pointer, "~") != strings.Count(pointer, "~0")+strings.Count(pointer, "~1"):
		s.refuse(key, "holds "+quote(pointer)+", which is not a JSON Pointer: write ~0 for ~ and ~1 for / in a name")
	default:
		return true
	}
	return false
}

// verdict returns one of the choices, or unset if the setting is.
func (s *settings) verdict(key string, unset tollgate.Verdict, choices ...tollgate.Verdict) tollgate.Verdict {
	value, set := s.value(key)
	if !set {
		return unset
	}
	var names []string
	for _, choice := range choices {
		if value.Is(choice.String()) {
			return choice
		}
		names = append(names, quote(choice.String()))
	}
	s.refuse(key, "must be "+strings.Join(names, " or "))
	return unset
}

// status is init's answer.
func (s *settings) status() tollgate.Status {
	if problem := s.firstProblem(); problem != "" {
		return tollgate.Fail(problem)
	}
	return tollgate.OK
}

// firstProblem puts an unknown key first, since it is the likely cause of a missing one.
func (s *settings) firstProblem() string {
	for name := range s.members() {
		if !slices.Contains(s.known, name) {
			return "unknown setting " + quote(s.path+name) + ": " + suggest(name, "settings", s.known)
		}
	}
	return s.problem
}

// suggest names the likely spelling, or else all that are known.
func suggest(name, noun string, known []string) string {
	distance := func(key string) int { return levenshtein.Distance(strings.ToLower(clip(name)), key, nil) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= 2 {
		return "did you mean `" + nearest + "`?"
	}
	return "the " + noun + " are " + clip(strings.Join(known, ", "))
}
