package config

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// A Pattern selects names. Only "*" is special: it stands for any text, "/" included.
type Pattern struct {
	Text string
	At   Position
	// uri is Text in the spelling of a resource's name. It is empty if Text cannot be a URI.
	uri string
}

// Selects reports whether a target's name fits p. A URI fits with or without a slash at its end, which many servers ignore.
func (p Pattern) Selects(t *call.Target) bool {
	if t.Kind == call.KindResource || t.Kind == call.KindTemplate {
		name := strings.TrimSuffix(t.Name, "/")
		p.Text = p.uri
		return p.Match(name) || p.Match(name+"/")
	}
	return p.Match(t.Name)
}

// selectsOnAnyDisk also takes a file: URI that differs only in letter case or Unicode form, which many disks ignore.
func (p Pattern) selectsOnAnyDisk(t *call.Target) bool {
	if p.Selects(t) {
		return true
	}
	if t.Kind != call.KindResource || !strings.HasPrefix(t.Name, "file:") {
		return false
	}
	fold := func(text string) string { return norm.NFC.String(strings.ToLower(strings.ToUpper(text))) }
	p.uri = fold(p.uri)
	return p.Selects(&call.Target{Kind: t.Kind, Name: fold(t.Name)})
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
