package main

import (
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/redact projects all arguments, less those that a rule lists and those whose names suggest a secret.
var redaction struct {
	pointers []string
	names    *automaton // or nil
}

const redacted = "[redacted]"

// telltales finds the words that make a name secret wherever they stand in it. As globs, they would need
// more states than init builds, and each call would build its own.
var telltales sieve

func init() {
	var anchors []anchor
	for word := range strings.FieldsSeq("passw passphrase secret token credential authorization cookie") {
		anchors = append(anchors, anchorOf(word))
	}
	telltales.findAnchors(anchors)
}

//go:wasmexport init_redact
func InitRedact() tollgate.Status {
	var s settings
	redaction.pointers = s.pointers("arguments")
	redaction.names = s.globs("names", s.list("names"), "(?i)^", "$")
	return s.status()
}

//go:wasmexport project_redact
func ProjectRedact() tollgate.Status {
	tollgate.Arg("").Keep()
	for _, pointer := range redaction.pointers {
		for value := range tollgate.Args(pointer) {
			value.SetText(redacted) // also a value of the wrong type on the way, which may hold the one meant
		}
	}
	for name, value := range tollgate.Arg("").Walk() {
		if name != "" && (isTelltale(name) || redaction.names != nil && redaction.names.search(name) != no) {
			value.SetText(redacted)
		}
	}
	return tollgate.OK
}

func isTelltale(name string) bool {
	if runEnd(name, 0, asciiChars) < len(name) { // two other letters are cases of ASCII ones
		name = strings.ReplaceAll(strings.ReplaceAll(name, "\u212a", "k"), "ſ", "s")
	}
	switch name[len(name)-1] | 0x20 {
	case 'y', 's', 'd', 'h':
		if endsWithAny(name, "key", "keys", "pwd") || len(name) == len("auth") && endsWithAny(name, "auth", "pass") {
			return true
		}
	}
	stop, _ := telltales.sift(name, 0)
	return stop >= 0
}
