package main

import "strings"

// A secretShape is one form of secret, and the anchor at which the sieve stops for it.
type secretShape struct {
	anchor
	kind uint
	name string
	// match looks at the anchor in text[at:after]. It returns the secret, or -1 and how far anchors like it can be skipped.
	match func(text string, at, after int) (start, end int)
}

func listShapes() []secretShape {
	shapes := []secretShape{
		{anchor{"-BEGIN", " "}, privateKeyKind, "a private key", matchPrivateKey},
		{anchor{"ey", "J"}, jwtKind, "a JSON Web Token", matchJWT},
		{anchor{"", "@"}, urlKind, "a password in a URL", matchURLPassword},
		{anchor{"sk", "-"}, tokenKind, "an sk- API key", matchSKKey},
	}
	for _, word := range labelEndings {
		shapes = append(shapes, secretShape{anchor{word, ":= \t\"'`"}, labelKind, labelledSecret, matchLabelled})
	}
	for _, t := range []tokenFormat{
		{"an AWS key id", "AKIA ASIA", upperChars | digitChars, 16, true},
		{"a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", alnumChars, 20, false},
		{"a GitHub token", "github_pat_", base64URLChars, 22, false},
		{"a GitLab token", "glpat-", base64URLChars, 20, false},
		{"a Slack token", "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", base64URLChars, 10, false},
		{"a Slack webhook", "slack.com/services/", base64Chars, 40, false},
		{"a Stripe key", "sk_live_ rk_live_ whsec_", alnumChars, 20, false},
		{"a Google API key", "AIza", base64URLChars, 35, true},
		{"an npm token", "npm_", alnumChars, 36, false},
		{"a PyPI token", "pypi-AgE", base64URLChars, 50, false},
		{"a Hugging Face token", "hf_", alnumChars, 34, true},
	} {
		for prefix := range strings.FieldsSeq(t.prefixes) {
			shapes = append(shapes, secretShape{anchorOf(prefix), tokenKind, t.name, t.matcher(prefix)})
		}
	}
	return shapes
}

// A tokenFormat is a prefix, and then at least length characters of a set.
type tokenFormat struct {
	name, prefixes string
	chars          charSet
	length         int
	exact          bool // the prefix could be chance, so it must start a word, and no more than length may follow
}

func (t tokenFormat) matcher(prefix string) func(string, int, int) (int, int) {
	return func(text string, at, after int) (start, end int) {
		if text[at:after] != prefix || t.exact && !startsWord(text, at) {
			return -1, at
		}
		if t.exact {
			text = text[:min(len(text), after+t.length+1)]
		}
		end = runEnd(text, after, t.chars)
		if end-after < t.length || t.exact && (end-after > t.length || charAt(text, end)&alnumChars != 0) {
			return -1, at
		}
		return at, end
	}
}

// startsWord reports whether no letter or digit comes before text[at], other than in a percent escape.
func startsWord(text string, at int) bool {
	return charAt(text, at-1)&alnumChars == 0 || at >= 3 && text[at-3] == '%'
}

// matchSKKey wants a long stretch with no dash, which names such as sk-ecdsa-sha2-nistp256 lack.
func matchSKKey(text string, at, after int) (start, end int) {
	if text[at:after] != "sk-" || !startsWord(text, at) {
		return -1, at
	}
	end = runEnd(text, after, base64URLChars)
	for i := after; i < end; i++ {
		from := i
		if i = runEnd(text, i, alnumChars); i-from >= 16 {
			return at, end
		}
	}
	return -1, end
}

// matchJWT takes three parts, or the five of an encrypted token. Those after the first may be empty.
func matchJWT(text string, at, after int) (start, end int) {
	if text[at:after] != "eyJ" {
		return -1, at
	}
	header := runEnd(text, after, base64URLChars)
	if header-at < 10 {
		return -1, header
	}
	dots := 0
	for end = header; dots < 4 && end < len(text) && text[end] == '.'; dots++ {
		next := runEnd(text, end+1, base64URLChars)
		if dots >= 2 && next == end+1 {
			break // a full stop
		}
		end = next
	}
	if dots < 2 || end-header < 5 {
		return -1, header
	}
	return at, end
}

// matchURLPassword starts from the @, which is much rarer than ://. The last one ends the password.
func matchURLPassword(text string, at, _ int) (start, end int) {
	user := runStart(text, at, userChars)
	if !strings.HasSuffix(text[:user], "://") {
		return -1, at
	}
	for end = at; at < len(text) && text[at] == '@'; at = runEnd(text, at+1, userChars) {
		end = at
	}
	_, password, _ := strings.Cut(text[user:end], ":")
	if password == "" || isPlaceholder(password) {
		return -1, end
	}
	return end - len(password), end
}

// matchPrivateKey follows a PEM block from one line of base64 to the next, so that it takes a key that is cut short,
// numbered or quoted line by line, and leaves a header that is only mentioned.
func matchPrivateKey(text string, at, after int) (start, end int) {
	const dashes, longestHeader, longestGap, fullLine = "-----", 40, 128, 32
	header, _, closed := strings.Cut(text[after:min(len(text), after+longestHeader)], dashes)
	if !closed || !strings.HasSuffix(text[:after], dashes+"BEGIN ") || !strings.Contains(header, "PRIVATE KEY") {
		return -1, at
	}
	body := after + len(header) + len(dashes)
	end = body
	for i := body; i < min(len(text), end+longestGap); i++ {
		if text[i] == '-' && strings.HasPrefix(text[i:], dashes) {
			if footer := dashes + "END " + header + dashes; end > body && strings.HasPrefix(text[i:], footer) {
				end = i + len(footer)
			}
			break
		}
		if next := runEnd(text, i, base64Chars); next > i {
			wholeLine := text[i-1] == '\n' && i-end <= 2 && (next == len(text) || text[next] != ' ')
			if next-i >= fullLine || wholeLine && !isPlaceholder(text[i:next]) {
				end = next
			}
			i = next - 1
		}
	}
	if end == body {
		return -1, at
	}
	return after - len(dashes+"BEGIN "), end
}
