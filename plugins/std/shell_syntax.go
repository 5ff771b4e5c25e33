package main

import (
	"slices"
	"strings"
	"unicode"
)

// A commandReader finds the words of a plain command: one that every POSIX shell reads as the same literal words.
// It knows only bare text and quotes, and refuses all else. Tests hold it to a full parser and to real shells.
type commandReader struct {
	words  []byte
	inWord bool
}

const (
	notPlain  = "is not one plain command: send each in a call of its own, with no ; & | < > ( ), comment or new line, and close each quote"
	expansion = "holds a variable, a substitution, a wildcard or another character that a shell acts on: write it out, or put it in single quotes"
)

// read returns the command, or else the cause for doubt and its remedy.
func (r *commandReader) read(text string) (c command, problem string) {
	problem = doubtCommand(text)
	r.words, r.inWord = slices.Grow(r.words[:0], len(text)+1), false
	for text != "" && problem == "" {
		switch text[0] {
		case '\'':
			text, problem = r.addLiteral(text[1:])
		case '"':
			text, problem = r.addQuoted(text[1:])
		default:
			text, problem = r.addBare(text)
		}
	}
	if r.endWord(); problem == "" && len(r.words) == 0 {
		problem = "is blank: send a command"
	}
	return command(r.words), problem
}

// doubtCommand finds what no quotes make safe.
func doubtCommand(text string) (problem string) {
	for i := longRunEnd(text, 0, textChars); i < len(text); i = longRunEnd(text, i+1, textChars) {
		switch c := text[i]; {
		case startsSurrogate(text[i:]):
			return "holds broken Unicode: remove it"
		case c <= '\x7f' && c != '\t' && c != '\n':
			return "holds a control character: remove it"
		}
	}
	return ""
}

var foreignLetters = runeSet{has: func(r rune) bool { return unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r) }}

// addBare adds text up to a quote. In it, a space ends a word.
func (r *commandReader) addBare(text string) (rest, problem string) {
	for text != "" {
		start := len(r.words)
		n := copyBare(r.words[start:start+len(text)], text)
		if n > 0 {
			r.words, r.inWord = r.words[:start+n], text[n-1] != ' '
			if text = text[n:]; text == "" {
				break
			}
		}
		size := 1
		switch c := text[0]; {
		case c == '\'' || c == '"':
			return text, ""
		case c == ' ':
			r.endWord()
		case c == '=' && r.lastByte() != 0, // zsh expands =ls
			c == '~' && n > 0 && r.inWord && r.lastByte() != ':': // as in HEAD~1
			r.add(text[:1])
		default:
			if size = foreignLetters.runEnd(text); size == 0 && strings.IndexByte(";&|<>()#\n", c) >= 0 {
				return "", notPlain
			} else if size == 0 {
				return "", expansion
			}
			r.add(text[:size])
		}
		text = text[size:]
	}
	return "", ""
}

// copyBare copies bare characters, and ends a word at each space after one. It is most of the work on a long command.
func copyBare(words []byte, text string) (n int) {
	for i := range len(text) {
		switch c := text[i]; {
		case charSets[c]&shellChars != 0:
			words[i] = c
		case c == ' ' && i > 0 && text[i-1] != ' ':
			words[i] = 0
		default:
			return i
		}
	}
	return len(text)
}

// addLiteral adds text up to the single quote that closes it.
func (r *commandReader) addLiteral(text string) (rest, problem string) {
	end := nextByte(text, 0, '\'')
	if end == len(text) {
		return "", notPlain
	}
	r.add(text[:end])
	return text[end+1:], ""
}

// addQuoted adds text up to the double quote that closes it.
func (r *commandReader) addQuoted(text string) (rest, problem string) {
	from := 0
	for i := longRunEnd(text, 0, shellQuotedChars); i < len(text); i = longRunEnd(text, i+1, shellQuotedChars) {
		switch {
		case text[i] == '"':
			r.add(text[from:i])
			return text[i+1:], ""
		case text[i] != '\\':
			return "", expansion
		case i+1 == len(text):
		case text[i+1] == '\n':
			return "", "continues a line with a backslash: write it on one line"
		case text[i+1] != '!' && charSets[text[i+1]]&shellQuotedChars == 0:
			r.add(text[from:i])
			i, from = i+1, i+1
		}
	}
	return "", notPlain
}

func (r *commandReader) add(text string) { r.words, r.inWord = append(r.words, text...), true }

func (r *commandReader) endWord() {
	if r.inWord {
		r.words, r.inWord = append(r.words, 0), false
	}
}

func (r *commandReader) lastByte() byte {
	if len(r.words) == 0 {
		return 0
	}
	return r.words[len(r.words)-1]
}
