package main

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// A commandReader finds the words of a plain command: one that every POSIX shell reads as the same literal words.
//
// The parser spends 500 fuel a byte, and recurses without limit after $ and `. So it reads an outline, in which one
// letter stands for each run of text between quotes, backslashes and operators. The outline of a plain command is one word.
type commandReader struct {
	parser  *syntax.Parser
	roles   [256]byteRole
	source  bytes.Reader
	outline []byte
	offsets []int // in the text, for each byte of the outline and for its end
	words   []byte
	inWord  bool
}

type byteRole uint8

const (
	byteOther byteRole = iota
	byteBare           // means itself anywhere in a word
	byteMark           // is shown to the parser
	byteControl
)

const (
	maxMarks  = 5_000
	notPlain  = "is not one plain command: send each in a call of its own, with no ; & | < > ( ), comment or new line, and close each quote"
	expansion = "holds a variable, a substitution, a wildcard or another character that a shell acts on: write it out, or put it in single quotes"
)

func newCommandReader() commandReader {
	r := commandReader{parser: syntax.NewParser(syntax.Variant(syntax.LangPOSIX))}
	for c := range ' ' {
		r.roles[c] = byteControl
	}
	r.roles['\x7f'], r.roles['\t'], r.roles['\n'] = byteControl, byteOther, byteOther
	for _, c := range lowerAndDigits + strings.ToUpper(lowerAndDigits) + "_-./:,+@%^" {
		r.roles[c] = byteBare
	}
	for _, c := range `'"\;&|<>()` {
		r.roles[c] = byteMark
	}
	return r
}

// read returns the command, or else the cause for doubt and its remedy.
func (r *commandReader) read(text string) (c command, problem string) {
	if problem = r.drawOutline(text); problem != "" {
		return "", problem
	}
	r.words, r.inWord = slices.Grow(r.words[:0], len(text)+1), false
	if string(r.outline) == "a" {
		problem = r.addBare(text)
	} else {
		problem = r.parse(text)
	}
	if r.endWord(); problem == "" && len(r.words) == 0 {
		problem = "is blank: send a command"
	}
	return command(r.words), problem
}

func (r *commandReader) drawOutline(text string) (problem string) {
	r.outline, r.offsets = r.outline[:0], r.offsets[:0]
	for at, marks := 0, 0; at < len(text); marks++ {
		if run := r.unmarked(text[at:]); run > 0 {
			r.outline, r.offsets = append(r.outline, 'a'), append(r.offsets, at)
			if at += run; at == len(text) {
				break
			}
		}
		switch {
		case r.roles[text[at]] == byteControl:
			return "holds a control character: remove it"
		case marks == maxMarks:
			return "holds over 5,000 quotes, backslashes and operators: put long text in a file, and name that"
		}
		r.outline, r.offsets = append(r.outline, text[at]), append(r.offsets, at)
		at++
	}
	if r.offsets = append(r.offsets, len(text)); !utf8.ValidString(text) {
		return "holds broken Unicode: remove it"
	}
	return ""
}

func (r *commandReader) unmarked(text string) (length int) {
	for length < len(text) && r.roles[text[length]] < byteMark {
		length++
	}
	return length
}

func (r *commandReader) parse(text string) (problem string) {
	r.source.Reset(r.outline)
	for word, err := range r.parser.WordsSeq(&r.source) {
		if err != nil {
			return notPlain
		}
		for _, part := range word.Parts {
			if problem := r.addPart(part, text[r.offsets[part.Pos().Offset()]:r.offsets[part.End().Offset()]]); problem != "" {
				return problem
			}
		}
	}
	return ""
}

func (r *commandReader) addPart(part syntax.WordPart, text string) (problem string) {
	switch part.(type) {
	case *syntax.Lit:
		return r.addBare(text)
	case *syntax.SglQuoted:
		r.words, r.inWord = append(r.words, text[1:len(text)-1]...), true
		return ""
	case *syntax.DblQuoted:
		return r.addQuoted(text[1 : len(text)-1])
	}
	return expansion
}

// addBare adds text outside quotes, in which a space ends a word.
func (r *commandReader) addBare(text string) (problem string) {
	for text != "" {
		start := len(r.words)
		n := copyBare(&r.roles, r.words[start:start+len(text)], text)
		if n > 0 {
			r.words, r.inWord = r.words[:start+n], text[n-1] != ' '
			if text = text[n:]; text == "" {
				break
			}
		}
		c, size := utf8.DecodeRuneInString(text)
		switch {
		case c == ' ':
			r.endWord()
		case c == '\n' || c == '#':
			return notPlain
		case c >= utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsMark(c) || unicode.IsDigit(c)),
			c == '=' && r.lastByte() != 0,                        // zsh expands =ls
			c == '~' && n > 0 && r.inWord && r.lastByte() != ':': // as in HEAD~1
			r.words, r.inWord = append(r.words, text[:size]...), true
		default:
			return expansion
		}
		text = text[size:]
	}
	return ""
}

// copyBare copies bare characters, and ends a word at each space after one. It is most of the work on a long command.
func copyBare(roles *[256]byteRole, words []byte, text string) (n int) {
	for i := range len(text) {
		switch c := text[i]; {
		case roles[c] == byteBare:
			words[i] = c
		case c == ' ' && i > 0 && text[i-1] != ' ':
			words[i] = 0
		default:
			return i
		}
	}
	return len(text)
}

// addQuoted adds what stood in double quotes.
func (r *commandReader) addQuoted(text string) (problem string) {
	from := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c > '`':
		case c == '$' || c == '`' || c == '!': // an interactive shell takes ! for its history
			return expansion
		case c == '\\' && text[i+1] == '\n':
			return "continues a line with a backslash: write it on one line"
		case c == '\\' && strings.IndexByte("$`\"\\", text[i+1]) >= 0:
			r.words, from = append(r.words, text[from:i]...), i+1
			i++
		}
	}
	r.words, r.inWord = append(r.words, text[from:]...), true
	return ""
}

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
