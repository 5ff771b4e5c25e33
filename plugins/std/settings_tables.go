package main

import (
	"cmp"
	"slices"
	"strconv"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// table reads a table inside the settings, with the same checks as the outer one.
func (s *settings) table(key string, value tollgate.Value, read func(*settings)) {
	if value.Kind() != tollgate.Object {
		s.refuse(key, "must be a table: write it in { }")
		return
	}
	inner := settings{inner: &value, path: s.path + key + "."}
	read(&inner)
	s.problem = cmp.Or(s.problem, inner.firstProblem())
}

// tables reads each table of a list that is unset or not empty. Messages count them from 1.
func (s *settings) tables(key string, read func(*settings)) {
	value, set := s.value(key)
	if !set {
		return
	}
	items := slices.Collect(value.Items())
	if value.Kind() != tollgate.Array || len(items) == 0 {
		s.refuse(key, "must be a list of one or more tables: write "+key+" = [{ … }]")
		return
	}
	for i, item := range items {
		s.table(key+"["+strconv.Itoa(i+1)+"]", item, read)
	}
}
