package main

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLongLoopsAgreeWithPlainOnes(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "Z", "]", `\`, "\xdc", "seven b", strings.Repeat("long", 8)}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "pieces"), "")
		for i := range len(text) + 1 {
			if got, want := nextByte(text, i, '\\'), i+strings.IndexByte(text[i:]+`\`, '\\'); got != want {
				t.Fatalf("the backslash from %d in %q is at %d, not %d", i, text, want, got)
			}
			if got, want := longRunEnd(text, i, plainChars), runEnd(text, i, plainChars); got != want {
				t.Fatalf("the run from %d in %q ends at %d, not %d", i, text, want, got)
			}
		}
		if got := lowerASCII(text); got != strings.ReplaceAll(text, "Z", "z") {
			t.Fatalf("%q is lowered to %q", text, got)
		}
	})
}
