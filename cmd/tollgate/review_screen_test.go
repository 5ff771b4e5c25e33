package main

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFoldingHidesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("aaaaaé世🙂 ")), 0, 400, -1).Draw(t, "text") + strings.Repeat("a", rapid.IntRange(0, 200).Draw(t, "tail"))
		columns := rapid.IntRange(minColumns-len(gutter), 100).Draw(t, "columns")
		rows := fold(text, columns)
		for _, row := range rows {
			if width := len([]rune(row)) + strings.Count(row, "世") + strings.Count(row, "🙂"); width >= columns {
				t.Fatalf("%q is %d wide", row, width)
			}
		}
		if strings.Join(rows, "") != text {
			t.Fatalf("got %q", rows)
		}
	})
}
