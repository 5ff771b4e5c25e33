package main

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSieveFindsTheFirstAnchor(t *testing.T) {
	var anchors []anchor
	var pieces []string
	for _, shape := range secretShapes {
		half := len(shape.text) / 2
		anchors, pieces = append(anchors, shape.anchor), append(pieces, shape.text, shape.text[:half], shape.text[half:], shape.then[:1])
	}
	endsWith := func(text string, a anchor) bool {
		last := len(text) - 1
		return strings.Contains(strings.ToLower(a.then), text[last:]) && strings.HasSuffix(text[:last], strings.ToLower(a.text))
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), "")
		stop, end := secretSieve.sift(text, 0)
		for i := 1; i <= end; i++ {
			for n, a := range anchors {
				if want := endsWith(strings.ToLower(text[:i]), a); want != (i == end && n == stop) {
					t.Fatalf("%q stops at %d with anchor %d, but %q ending at %d is %v", text, end, stop, a, i, want)
				}
			}
		}
	})
}

// The sieve would stop at the inner anchor, and start again past the outer one.
func TestNoAnchorHoldsAnother(t *testing.T) {
	shapes := secretShapes
	for i, outer := range shapes {
		for j, inner := range shapes {
			for _, last := range inner.then {
				for _, end := range outer.then {
					if i != j && strings.Contains(strings.ToLower(outer.text+string(end)), strings.ToLower(inner.text+string(last))) {
						t.Errorf("%q holds %q", outer.anchor, inner.anchor)
					}
				}
			}
		}
	}
}
