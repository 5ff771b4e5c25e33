//go:build wasip1

// Prefix is the measured policy, on the Go SDK.
package main

import (
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

//go:wasmexport decide
func decide() tollgate.Verdict {
	if tool, _ := tollgate.Input("/tool").Text(); tool != "read_file" && tool != "write_file" {
		return tollgate.Deny.Because("only reads and writes are allowed")
	}
	path, ok := tollgate.Arg("/path").Text()
	if !ok || !strings.HasPrefix(path, "/srv/project/") || strings.Contains(path, "..") {
		return tollgate.Deny.Because("the path must be in /srv/project")
	}
	return tollgate.Allow
}

// spin never ends. It is in this module so that it draws on the same pool of instances as decide.
//
//go:wasmexport decide_spin
func spin() tollgate.Verdict {
	for {
		turns++
	}
}

var turns int

func main() {}
