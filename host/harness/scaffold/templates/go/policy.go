// This policy lets an agent push to its own branches.
package main

import (
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

var prefix string

// Init runs once, at load.
//
//go:wasmexport init
func Init() tollgate.Status {
	if prefix, _ = tollgate.Setting("/prefix").Text(); prefix == "" {
		return tollgate.Fail(`set prefix to a text such as "agent/"`)
	}
	return tollgate.OK
}

// Decide judges each call.
//
//go:wasmexport decide
func Decide() tollgate.Verdict {
	branch, ok := tollgate.Arg("/branch").Text()
	if !ok {
		return tollgate.Deny.Because("branch must be a string")
	}
	if !strings.HasPrefix(branch, prefix) {
		return tollgate.Deny.Because("branch must start with ", prefix)
	}
	if force := tollgate.Arg("/force").Kind(); force != tollgate.Absent && force != tollgate.False {
		return tollgate.Review.Because("a forced push can lose work")
	}
	return tollgate.Allow
}

// Project picks the arguments that the audit log may keep.
//
//go:wasmexport project
func Project() tollgate.Status {
	tollgate.Arg("/branch").Keep()
	return tollgate.OK
}

func main() {}
