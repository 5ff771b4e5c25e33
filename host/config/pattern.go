package config

import "strings"

// A Pattern selects names. Only "*" is special: it stands for any text, "/" included.
type Pattern struct {
	Text string
	At   Position
}

// Match reports whether the whole of name fits p. It never backtracks.
func (p Pattern) Match(name string) bool {
	head, rest, wild := strings.Cut(p.Text, "*")
	if !wild {
		return name == head
	}
	name, ok := strings.CutPrefix(name, head)
	for ok {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}

func matchAny(patterns []Pattern, name string) bool {
	for _, p := range patterns {
		if p.Match(name) {
			return true
		}
	}
	return false
}
