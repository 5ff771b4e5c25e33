package main

import (
	"regexp"
	"strings"
)

// globs compiles globs on text to one automaton, in which before and after are expressions for what surrounds a match.
// It returns nil if there are none.
func (s *settings) globs(key string, globs []string, before, after string) *automaton {
	if len(globs) == 0 {
		return nil
	}
	var expressions []string
	for _, glob := range globs {
		expression, ok := globExpression(glob)
		if !ok {
			s.refuse(key, "holds "+quote(glob)+`, which is not a valid glob: close each [ and {, or write \ before it`)
		}
		expressions = append(expressions, expression)
	}
	return s.expression(key, "(?s)"+before+"(?:"+strings.Join(expressions, "|")+")"+after)
}

func (s *settings) expression(key, expression string) *automaton {
	a, err := newAutomaton(expression)
	if err != nil {
		s.refuse(key, "cannot be used ("+clip(err.Error())+"): correct or shorten it")
	}
	return a
}

// globExpression translates a glob in which * and ? also stand for a slash.
func globExpression(glob string) (expression string, ok bool) {
	braces := 0
	for glob != "" {
		length := 1
		switch c := glob[0]; {
		case strings.HasPrefix(glob, "**/"):
			expression, length = expression+"(?:.*/)?", len("**/")
		case c == '*':
			expression += ".*"
		case c == '?':
			expression += "."
		case c == '{':
			expression, braces = expression+"(?:", braces+1
		case c == ',' && braces > 0:
			expression += "|"
		case c == '}' && braces > 0:
			expression, braces = expression+")", braces-1
		case c == '[':
			if length = strings.IndexByte(glob, ']') + 1; length <= len("[]") || glob[:length] == "[!]" || glob[:length] == "[^]" {
				return "", false
			}
			class, negated := strings.CutPrefix(glob[1:length-1], "!")
			if negated || class[0] == '^' {
				expression, class = expression+"[^", glob[2:length-1]
			} else {
				expression += "["
			}
			expression += regexp.QuoteMeta(class) + "]"
		case c == '\\' && len(glob) > 1:
			expression, length = expression+regexp.QuoteMeta(glob[1:2]), 2
		default:
			expression += regexp.QuoteMeta(glob[:1])
		}
		glob = glob[length:]
	}
	return expression, braces == 0
}
