package main

import (
	"strings"
	"unicode"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/require wants some arguments to be present and not blank.
var required struct {
	outcomes
	pointers []string
	routes   []route
}

//go:wasmexport init_require
func InitRequire() tollgate.Status {
	var s settings
	required.pointers, required.outcomes = s.pointers("arguments"), readOutcomes(&s)
	s.require("arguments", required.pointers, `list the arguments that a call must have, such as arguments = ["/reason"]`)
	for _, pointer := range required.pointers {
		required.routes = append(required.routes, newRoute(pointer))
	}
	return s.status()
}

//go:wasmexport decide_require
func DecideRequire() tollgate.Verdict {
	var missing []string
	for i, path := range required.routes {
		if !path.visit(tollgate.Arg(""), hasContent) {
			missing = append(missing, required.pointers[i])
		}
	}
	if missing != nil {
		return required.otherwise.Because("missing or blank: ", clip(strings.Join(missing, ", ")), ". Fill in each, and call again")
	}
	return required.match
}

// hasContent reports whether a value is, or holds, a number, true, false or a string that is not blank.
func hasContent(value tollgate.Value) bool {
	for _, inner := range value.Walk() {
		switch inner.Kind() {
		case tollgate.Number, tollgate.True, tollgate.False:
			return true
		case tollgate.String:
			if text, _ := inner.Text(); !isBlankText(text) {
				return true
			}
		}
	}
	return false
}

// isBlankText reports whether a reader would see nothing.
func isBlankText(text string) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c > ' ' && c != '\x7f' {
			n := invisibles.runEnd(text[i:])
			if i += n - 1; n == 0 {
				return false
			}
		}
	}
	return true
}

var invisibles = runeSet{has: func(r rune) bool {
	const blankBraille = '\u2800'
	return r == blankBraille || unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}}
