// Package terminal prepares untrusted text for a person's eyes: nothing in it can move the cursor,
// start a line of its own, or hide.
package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Escape writes control, invisible and direction-changing characters as JSON escapes, and invalid bytes as \xNN.
func Escape(text string) string {
	var out strings.Builder
	copied := 0 // how much of text has reached out
	var size int
	for at := 0; at < len(text); at += size {
		if size = 1; ' ' <= text[at] && text[at] <= '~' {
			continue
		}
		var r rune
		r, size = utf8.DecodeRuneInString(text[at:])
		invalid := r == utf8.RuneError && size == 1
		if !invalid && !hidden(r) {
			continue
		}
		out.WriteString(text[copied:at])
		switch copied = at + size; {
		case invalid:
			fmt.Fprintf(&out, `\x%02x`, text[at])
		case r == '\n':
			out.WriteString(`\n`)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

// EscapeLines is Escape for text whose line breaks are the program's own, such as indented JSON.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

func hidden(r rune) bool {
	const blankBraille = 0x2800
	return !unicode.IsPrint(r) || r >= utf8.RuneSelf &&
		(r == blankBraille || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector))
}
