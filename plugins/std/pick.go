package main

import (
	"slices"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/pick projects the arguments that a rule lists, and the lengths of others.
var pick struct{ keep, length []string }

//go:wasmexport init_pick
func InitPick() tollgate.Status {
	var s settings
	pick.keep, pick.length = s.pointers("keep"), s.pointers("length")
	s.require("keep", slices.Concat(pick.keep, pick.length), `list the arguments that may leave, such as keep = ["/path"], or set length`)
	return s.status()
}

//go:wasmexport project_pick
func ProjectPick() tollgate.Status {
	for _, pointer := range pick.keep {
		for value := range tollgate.Args(pointer) {
			value.Keep()
		}
	}
	for _, pointer := range pick.length {
		for value := range tollgate.Args(pointer) {
			if n, ok := value.Len(); ok {
				value.SetInt(n)
			} else {
				value.Set(tollgate.Null, "") // it may lie in something kept, and must not leave as it is
			}
		}
	}
	return tollgate.OK
}
