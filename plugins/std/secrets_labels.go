package main

import "strings"

const (
	labelledSecret = "a password, token or key beside its label"
	shortestSecret = 4
	shortestToken  = 8
)

// A secretLabel is what a name says about its value.
type secretLabel int

const (
	noLabel       secretLabel = iota
	tokenLabel                // it is a secret if it looks random: parsers and language models have tokens too
	passwordLabel             // it is a secret unless it is a placeholder
)

var labelEndings = [...]string{"password", "passwd", "passphrase", "secret", "token", "key", "authorization"}

// labelOf judges a name by its end. Text before the name does no harm.
func labelOf(name string) secretLabel {
	if name == "" {
		return noLabel
	}
	switch name[len(name)-1] | 0x20 {
	case 'd', 'e', 't':
		if endsWithAny(name, "password", "passwd", "passphrase", "secret") {
			return passwordLabel
		}
	case 'y':
		if stem, ok := cutEnding(name, "key"); ok && endsWithAny(stem, "api", "secret") {
			return passwordLabel
		} else if ok && endsWithAny(stem, "access", "private", "account") {
			return tokenLabel
		}
	case 'n':
		stem, ok := cutEnding(name, "token")
		// These say where to go on from, and an agent must be able to hand them back.
		if ok && !endsWithAny(stem, "page", "next", "pagination", "continuation", "cursor", "sync", "resume", "progress", "idempotency") ||
			endsWithAny(name, "authorization") {
			return tokenLabel
		}
	}
	return noLabel
}

// cutEnding returns name without its last word and the joint before that.
func cutEnding(name, word string) (stem string, ok bool) {
	if !endsWithAny(name, word) {
		return "", false
	}
	stem = name[:len(name)-len(word)]
	if n := len(stem) - 1; n >= 0 && (stem[n] == '_' || stem[n] == '-' || stem[n] == ' ') {
		stem = stem[:n]
	}
	return stem, true
}

// endsWithAny ignores the case of text. The words are lower-case letters.
func endsWithAny(text string, words ...string) bool {
	for _, word := range words {
		i, j := len(text)-1, len(word)-1
		for i >= 0 && j >= 0 && text[i]|0x20 == word[j] {
			i, j = i-1, j-1
		}
		if j < 0 {
			return true
		}
	}
	return false
}

// matchLabelled reads a label, one of : = := =>, and a value. The anchor ends one byte after the label.
func matchLabelled(text string, at, after int) (start, end int) {
	i := after - 1
	if charAt(text, i)&quoteChars != 0 {
		i++
	}
	i = runEnd(text, i, blankChars)
	if i == len(text) || text[i] != ':' && text[i] != '=' && (!secrets.anyLabel || text[i] >= ' ') { // JSON may break the line first
		return -1, at
	}
	label := labelOf(text[:after-1])
	switch sign := text[i:min(i+2, len(text))]; {
	case label == noLabel:
		return -1, at
	case secrets.anyLabel && (text[i] != ':' || !startsLiteral(text, runEnd(text, i+1, blankChars))):
		return at, after
	case secrets.anyLabel:
		return -1, at
	case sign == "==" || sign == "::":
		return -1, at
	case sign == ":=" || sign == "=>":
		i++
	}
	if i = runEnd(text, i+1, blankChars); charAt(text, i)&quoteChars != 0 {
		return label.matchQuoted(text, i)
	}
	inEnvironment := i == after && text[i-1] == '=' && charAt(text, i-2)&upperChars != 0
	start = schemeEnd(text, i)
	end = runEnd(text, start, bareChars)
	if !label.fits(text[start:end], start > i) || start == i && isCode(text, start, end, inEnvironment) {
		return -1, end
	}
	if inEnvironment {
		end = runEnd(text, end, variableChars)
	}
	return start, end
}

// startsLiteral reports whether a value at text[i] is one of JSON's words, which no label makes a secret.
func startsLiteral(text string, i int) bool {
	word := text[i:runEnd(text[:min(len(text), i+len("false")+1)], i, bareChars)]
	return word == "null" || word == "true" || word == "false"
}

func (l secretLabel) matchQuoted(text string, quote int) (start, end int) {
	start = schemeEnd(text, quote+1)
	// In the likes of print("password: " + name + "!"), the quote closes a string.
	if start == len(text) || strings.IndexByte(" \r\n,;.+)]}", text[start]) >= 0 || text[start] == text[quote] {
		return -1, start
	}
	// A quote before a letter was escaped, or is an apostrophe.
	for end = start; end < len(text) && text[end] != '\n' && (text[end] != text[quote] || charAt(text, end+1)&alnumChars != 0); {
		end++
	}
	if !l.fits(text[start:end], start > quote+1) {
		return -1, end
	}
	return start, end
}

// schemeEnd skips the scheme of an Authorization header at text[i].
func schemeEnd(text string, i int) int {
	end := runEnd(text[:min(len(text), i+len("bearer"))], i, letterChars)
	if end < len(text) && text[end] == ' ' && endsWithAny(text[i:end], "bearer", "basic", "token") {
		return end + 1
	}
	return i
}

// fits reports whether a value could be the secret that the label promises.
func (l secretLabel) fits(value string, afterScheme bool) bool {
	if l == passwordLabel {
		return len(value) >= shortestSecret && !isPlaceholder(value)
	}
	if len(value) < shortestToken || runEnd(value, 0, bareChars) < len(value) {
		return false
	}
	sets := setsIn(value[1:])
	random := sets&digitChars != 0 && sets&letterChars != 0 || afterScheme && sets&letterChars == letterChars
	return random && !isPlaceholder(value)
}

// isCode reports whether a value with no quotes is more likely an expression, a type or the start of a sentence.
func isCode(text string, start, end int, inEnvironment bool) bool {
	value := strings.TrimRight(text[start:end], ".:")
	if end < len(text) && strings.IndexByte("([{<", text[end]) >= 0 || len(value) < shortestSecret || !inEnvironment && len(value) < 6 {
		return true
	}
	if !inEnvironment && (strings.HasSuffix(value, "Key") || labelOf(value) != noLabel) {
		return true
	}
	name := strings.TrimLeft(value, "*!")
	if runEnd(name, 0, nameChars) == len(name) && strings.Contains(name, ".") && len(name) < 40 && charAt(name, 0)&digitChars == 0 {
		return true
	}
	if inEnvironment || setsIn(value)&digitChars != 0 || strings.ContainsAny(value[1:], "!#%@^") {
		return false
	}
	// A plain word counts where YAML or a properties file would have it: alone after the sign, up to the end of the line.
	endsLine := end == len(text) || text[end] == '\n' || text[end] == '\r'
	return !endsLine || runEnd(text, start, lowerChars) < end || len(value) < shortestToken || strings.HasSuffix(text[:start], "= ")
}

// isPlaceholder reports whether a value stands for a secret: a variable, a mask, or words about one.
func isPlaceholder(value string) bool {
	const longest = 80
	first, last := value[0], value[len(value)-1]
	switch {
	case len(value) > longest:
		return false
	case first == '<' && last == '>', first == '[' && last == ']', first == '{' && last == '}', first == '%' && (last == '%' || len(value) == 2):
		return true
	case first == '$':
		return len(value) == 1 || value[1] == '{' || value[1] == '(' || runEnd(value, 1, nameChars) == len(value) && setsIn(value)&(digitChars|lowerChars) != digitChars|lowerChars
	case value == "%5Bredacted%5D", strings.Count(value, value[:1]) == len(value):
		return true
	case setsIn(value)&digitChars != 0:
		return false
	}
	value = strings.ToLower(value)
	switch value {
	case "pass", "pwd", "secret", "string", "null", "none", "true", "false", "undefined", "required", "optional", "boolean":
		return true
	}
	for _, word := range [...]string{"passw", "passphrase", "your", "example", "redacted", "xxx", "***", "...", "…", "${", "{{"} {
		if strings.Contains(value, word) {
			return true
		}
	}
	return false
}
