package main

import (
	"slices"
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// A scanner looks for something in every string and key of a call's arguments, or of what a server sent back.
// It can only object: it never votes allow, and its reasons never quote what it found.
type scanner struct {
	// find names the first thing that it finds in unescaped text, or returns "". member is the name of the member that holds text.
	find func(member, text string) (what string)
	// suspects is true of the unescaped JSON of any value in which find would find something, and of few others.
	suspects func(json string) bool
	// mask returns a stand-in for the text, as it was sent, in which find has just found something, or "" if none would do.
	mask func(text string, isURI bool) string
	// skipsHandles leaves out the values that a client only hands back, which may well look like credentials.
	skipsHandles bool
	remedy       string

	onCall tollgate.Verdict
	masks  bool
}

// readSettings reads the settings that all scanners share, and returns the kinds to look for as a set of indexes.
func (sc *scanner) readSettings(s *settings, kinds []string, byDefault int, result string) (chosen uint) {
	sc.onCall = s.verdict("call", tollgate.Deny, tollgate.Deny, tollgate.Review)
	tollgate.SetVerdicts(sc.onCall, tollgate.Pass)
	if value, set := s.value("result"); set {
		if result, _ = value.Text(); result != "mask" && result != "withhold" {
			s.refuse("result", `must be "mask" or "withhold"`)
		}
	}
	sc.masks = result == "mask"

	if !s.has("kinds") {
		return 1<<byDefault - 1
	}
	names, remedy := s.list("kinds"), "choose from "+strings.Join(kinds, ", ")
	s.require("kinds", names, remedy+", or leave it out")
	for _, name := range names {
		if i := slices.Index(kinds, name); i >= 0 {
			chosen |= 1 << i
		} else {
			s.refuse("kinds", "holds "+quote(name)+": "+remedy)
		}
	}
	return chosen
}

func (sc *scanner) decide() tollgate.Verdict {
	w := scanWalk{scanner: sc, root: tollgate.Arg("")}
	for name, value := range w.root.Members() {
		if what := sc.findInName(name); what != "" {
			return sc.onCall.Because("the name of an argument holds ", what, ": ", sc.remedy)
		}
		if !w.value(name, value, false) {
			if w.what == "" {
				break
			}
			return sc.onCall.Because("the argument ", quote(name), " holds ", w.what, ": ", sc.remedy)
		}
	}
	return tollgate.Pass
}

func (sc *scanner) findInName(name string) (what string) {
	if nextByte(name, 0, '\\') < len(name) {
		name = unescape(strings.Clone(name))
	}
	return sc.find("", name)
}

func (sc *scanner) screen() tollgate.Verdict {
	w := scanWalk{scanner: sc, root: tollgate.Result(""), masking: sc.masks}
	if w.value("", w.root, true); w.what != "" {
		return tollgate.Deny.Because("it holds ", w.what)
	}
	return tollgate.Pass
}
