package main

import (
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/redact projects all arguments, less those that a rule lists and those whose names suggest a secret.
var redaction struct {
	pointers []string
	names    *automaton
}

const (
	redacted     = "[redacted]"
	telltaleKeys = "*{passw,passphrase,secret,token,credential,authorization,cookie}* *{key,keys,pwd} auth pass"
)

//go:wasmexport init_redact
func InitRedact() tollgate.Status {
	var s settings
	redaction.pointers = s.pointers("arguments")
	redaction.names = s.globs("names", append(s.list("names"), strings.Fields(telltaleKeys)...), "(?i)^", "$")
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
		if name != "" && redaction.names.search(name) != no {
			value.SetText(redacted)
		}
	}
	return tollgate.OK
}
