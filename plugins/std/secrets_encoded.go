package main

const shortestHex, shortestBase64 = 32, 40

// findEncoded adds the long runs of hex and base64. Each covers an index that it looks at.
func findEncoded(text string) (found bool) {
	const chars = base64Chars | base64URLChars
	add := func(start, end int) {
		found, secrets.found = true, append(secrets.found, secretSpan{int32(start), int32(end)})
	}
	for i := shortestHex - 1; i < len(text); i += shortestHex {
		start := runStart(text, i, chars)
		i = runEnd(text, i, chars)
		if i-start >= shortestBase64 && setsIn(text[start:i])&alnumChars == alnumChars {
			add(start, i)
			continue
		}
		for ; start+shortestHex <= i; start++ {
			end := runEnd(text, start, hexChars)
			if end-start >= shortestHex {
				add(start, end)
			}
			start = end
		}
	}
	return found
}
