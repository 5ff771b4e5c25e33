package main

import (
	"slices"
	"strconv"
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/changes tags a call with what its diff would do. What the diff does not show is taken at its worst.
var changes struct {
	pointer string
	start   tollgate.Value
	diffs   route
	large   int
	match   tollgate.Verdict
}

// zones are the parts of the state that have a token of their own.
var zones = []struct {
	token string
	path  []string
}{
	{"schema-change", []string{"_meta", "schema_version"}},
	{"migration", []string{"_meta", "migrations"}},
	{"reindex", []string{"index"}},
}

//go:wasmexport init_changes
func InitChanges() tollgate.Status {
	var s settings
	argument, input := s.pointer("argument"), s.pointer("input")
	changes.pointer, changes.start, changes.diffs = argument+input, tollgate.Arg(""), newRoute(argument)
	if (argument == "") == (input == "") {
		s.refuse("input", `or `+"`argument`"+` must say where the diff is: write one, such as input = "/preview/structuredContent/diff"`)
	} else if input != "" {
		changes.start, input = inputPart(&s, input)
		changes.diffs = newRoute(input)
	}
	changes.large = 50
	if value, set := s.value("large"); set {
		n, ok := value.Int()
		if changes.large = int(n); !ok || n < 0 || n > 1<<30 {
			s.refuse("large", "must be a whole number of operations: write one such as large = 50")
		}
	}
	changes.match = s.verdict("match", tollgate.Pass, tollgate.Pass, tollgate.Allow)
	tollgate.SetVerdicts(changes.match)
	return s.status()
}

//go:wasmexport decide_changes
func DecideChanges() tollgate.Verdict {
	var tokens tokenSet
	operations, problem := 0, ""
	changes.diffs.visit(changes.start, func(diff tollgate.Value) bool {
		if diff.Kind() != tollgate.Array {
			problem = "it is missing, or is not a list of operations"
			return false
		}
		for operation := range diff.Items() {
			if operations++; !tokens.read(operation) {
				problem = "operation " + strconv.Itoa(operations) + ` is not {"op": "add", "remove" or "replace", "path": "/a/b", "value": …},` +
					` with a value unless it removes, and no "." or ".." in its path`
				return false
			}
		}
		return true
	})
	if problem != "" {
		return tollgate.Deny.Because("the diff at ", clip(changes.pointer), " cannot be judged: ", problem)
	}
	tokens.add("large", operations > changes.large)
	for _, token := range tokens {
		tollgate.AddToken(token)
	}
	return changes.match.Because("operations in the diff: ", strconv.Itoa(operations))
}

type tokenSet []string

func (set *tokenSet) add(token string, applies bool) {
	if applies && !slices.Contains(*set, token) {
		*set = append(*set, token)
	}
}

// read adds the tokens of one operation, and reports whether it is one.
func (set *tokenSet) read(operation tollgate.Value) bool {
	op, _ := operation.Get("/op").Text()
	pointer, ok := operation.Get("/path").Text()
	path := strings.FieldsFunc(pointer, func(r rune) bool { return r == '/' })
	value, old := operation.Get("/value"), operation.Get("/old")
	is, was := value.Kind(), old.Kind()
	if !ok || op != "remove" && (op != "add" && op != "replace" || is == tollgate.Absent) || slices.Contains(path, ".") || slices.Contains(path, "..") {
		return false
	}
	unseen := op != "add" && was == tollgate.Absent
	if op == "remove" {
		set.add("destructive", true)
	} else if unseen || was != tollgate.Absent {
		// A list or object that is replaced whole hides what happens to its parts.
		parts := unseen || hasParts(old)
		set.add("destructive", parts)
		set.add("ref-rewrite", parts || typeOf(is) != typeOf(was))
	}
	for _, zone := range zones {
		if n := min(len(path), len(zone.path)); slices.Equal(path[:n], zone.path[:n]) {
			rest := zone.path[n:]
			set.add(zone.token, len(rest) == 0 || unseen || reaches(value, rest) || reaches(old, rest))
		}
	}
	if is == tollgate.True {
		set.add("reindex", len(path) > 0 && path[len(path)-1] == "reindexed")
	} else if is >= tollgate.Array {
		for name, inner := range value.Walk() {
			set.add("reindex", name == "reindexed" && inner.Kind() == tollgate.True)
		}
	}
	return true
}

func typeOf(kind tollgate.Kind) tollgate.Kind {
	if kind == tollgate.False {
		return tollgate.True
	}
	return kind
}

func hasParts(value tollgate.Value) bool {
	n, _ := value.Len()
	return n > 0 && value.Kind() != tollgate.String
}

// reaches goes by exact names, since a state may have both "index" and "Index".
func reaches(value tollgate.Value, path []string) bool {
	if len(path) == 0 {
		return true
	}
	for name, inner := range value.Members() {
		if name == path[0] {
			return reaches(inner, path[1:])
		}
	}
	return false
}
