package main

import (
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// A route is a pointer, cut at each *. Unlike [tollgate.Value.Each] it shows what is absent.
type route []string

func newRoute(pointer string) route {
	r := route{""}
	for _, name := range strings.Split(pointer, "/")[1:] {
		if name == "*" {
			r = append(r, "")
		} else {
			r[len(r)-1] += "/" + name
		}
	}
	return r
}

// visit yields at least one value. An empty list gives an absent one, and the wrong type on the way a Mismatch.
func (r route) visit(from tollgate.Value, yield func(tollgate.Value) bool) bool {
	value := from
	if r[0] != "" {
		value = from.Get(r[0])
		for found := range from.Each(r[0]) {
			value = found
		}
	}
	if len(r) == 1 {
		return yield(value)
	}
	empty := true
	for item := range value.Items() {
		if empty = false; !r[1:].visit(item, yield) {
			return false
		}
	}
	return !empty || yield(value.Get("/0"))
}
