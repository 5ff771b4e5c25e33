package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agext/levenshtein"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// settings reads a rule's settings at init. Its methods note the first problem and go on, and status reports it.
// The keys that a policy knows are the ones that it asks for.
type settings struct {
	known   []string
	problem string
}

// value returns a setting, and whether it is there.
func (s *settings) value(key string) (tollgate.Value, bool) {
	s.known = append(s.known, key)
	// A lookup by name would fault on "Roots", which deserves its likely spelling like any other slip.
	for name, value := range tollgate.Setting("").Members() {
		if name == key {
			return value, true
		}
	}
	return tollgate.Value{}, false
}

// refuse notes a problem with a setting: the cause, then the remedy.
func (s *settings) refuse(key, problem string) {
	if s.problem == "" {
		s.problem = "setting `" + key + "` " + problem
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
		if pointer[0] != '/' {
			s.refuse(key, "holds "+quote(pointer)+", which is not a JSON Pointer: write "+quote("/"+pointer))
		}
		if strings.Count(pointer, "~") != strings.Count(pointer, "~0")+strings.Count(pointer, "~1") {
			s.refuse(key, "holds "+quote(pointer)+", which is not a JSON Pointer: write ~0 for ~ and ~1 for / in a name")
		}
	}
	return pointers
}

var verdictNames = [...]string{tollgate.Deny: "deny", tollgate.Review: "review", tollgate.Allow: "allow", tollgate.Pass: "pass"}

// verdict returns one of the choices, or unset if the setting is.
func (s *settings) verdict(key string, unset tollgate.Verdict, choices ...tollgate.Verdict) tollgate.Verdict {
	value, set := s.value(key)
	if !set {
		return unset
	}
	var names []string
	for _, choice := range choices {
		if value.Is(verdictNames[choice]) {
			return choice
		}
		names = append(names, quote(verdictNames[choice]))
	}
	s.refuse(key, "must be "+strings.Join(names, " or "))
	return unset
}

// status is init's answer. An unknown key comes first, since it is the likely cause of a missing one.
func (s *settings) status() tollgate.Status {
	for name := range tollgate.Setting("").Members() {
		if !slices.Contains(s.known, name) {
			return tollgate.Fail("unknown setting ", quote(name), ": ", s.suggest(name))
		}
	}
	if s.problem != "" {
		return tollgate.Fail(s.problem)
	}
	return tollgate.OK
}

func (s *settings) suggest(name string) string {
	distance := func(key string) int { return levenshtein.Distance(strings.ToLower(clip(name)), key, nil) }
	nearest := slices.MinFunc(s.known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= 2 {
		return "did you mean `" + nearest + "`?"
	}
	return "the settings are " + strings.Join(s.known, ", ")
}

// quote makes text of any length and content fit to stand in a reason.
func quote(text string) string { return strconv.Quote(clip(text)) }

func clip(text string) string {
	const limit = 400
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
