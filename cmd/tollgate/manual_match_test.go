package main

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// varying finds what differs from run to run: an ellipsis, a time, and an id, which is a long word with a digit.
var varying = regexp.MustCompile(`\w*…|\d{4}-\d\d-\d\dT[\d:]+Z|\b[0-9a-z]{8,}\b`)

func pattern(shown string) string {
	return varying.ReplaceAllStringFunc(regexp.QuoteMeta(shown), func(part string) string {
		if strings.ContainsAny(part, "0123456789…") {
			return ".*"
		}
		return part
	})
}

// holdsLines reports whether output has each of the lines that a page shows, in that order.
func holdsLines(output string, shown []string) bool {
	var patterns []string
	for _, line := range shown {
		patterns = append(patterns, pattern(strings.TrimSpace(line)))
	}
	return regexp.MustCompile(strings.Join(patterns, "(?s:.*)")).MatchString(output)
}

// holdsJSON reports whether a value somewhere in output has all that a page shows, which may be the members of an object.
func holdsJSON(output, shown string) bool {
	var want any
	if json.Unmarshal([]byte(shown), &want) != nil && json.Unmarshal([]byte("{"+shown+"}"), &want) != nil {
		return false
	}
	return somewhere(output, want)
}

func somewhere(got, want any) bool {
	var parts []any
	switch got := got.(type) {
	case []any:
		parts = got
	case map[string]any:
		parts = slices.Collect(maps.Values(got))
	case string:
		for values := json.NewDecoder(strings.NewReader(got[max(0, strings.Index(got, "{")):])); ; {
			var value any
			if values.Decode(&value) != nil {
				break
			}
			parts = append(parts, value)
		}
	}
	return fits(got, want) || slices.ContainsFunc(parts, func(part any) bool { return somewhere(part, want) })
}

func fits(got, want any) bool {
	switch want := want.(type) {
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, fits)
	case map[string]any:
		members, ok := got.(map[string]any)
		for name, value := range want {
			ok = ok && fits(members[name], value)
		}
		return ok
	case string:
		text, ok := got.(string)
		return ok && regexp.MustCompile("^"+pattern(want)+"$").MatchString(text)
	}
	return got == want
}

func TestManualOutputMayDifferOnlyInIdsAndTimes(t *testing.T) {
	const output = `{"result":{"text":"{\"id\":\"q7m5sq05\",\"verdict\":\"rejected\",\"tokens\":[1]}"}}`
	for shown, want := range map[string]bool{
		`{"id": "9rbcazvy", "verdict": "rej…"}`: true, `"tokens": [1]`: true,
		`{"verdict": "approved"}`: false, `{"tokens": []}`: false, `{"code": "…"}`: false, `{"id": `: false,
	} {
		if holdsJSON(output, shown) != want {
			t.Errorf("%s is found: %t", shown, !want)
		}
	}
	if !holdsLines("a 1\nb 2\n", []string{"a 1", "b …"}) || holdsLines("a 1\nb 2\n", []string{"b 2", "a 1"}) || holdsLines("a 1", []string{"a 2"}) {
		t.Error("lines are not held to their order and their numbers")
	}
}
