package main

import (
	"strconv"
	"strings"
)

// quote makes text of any length and content fit to stand in a reason.
func quote(text string) string {
	if text = clip(text); isAll(text, plainChars) { // strconv takes 1,000 fuel a byte to find that out
		return `"` + text + `"`
	}
	return strconv.Quote(text)
}

func clip(text string) string {
	const limit = 400
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
