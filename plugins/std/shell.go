package main

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/shell keeps the commands in a call to a list of plain ones.
var shell shellGuard

type shellGuard struct {
	guard
	reader     commandReader
	exact      []command
	open       []command // may be followed by any literal arguments
	exceptions *automaton
	argv       bool
	useListed  string // the usual remedy
}

// A command is its words, with a NUL after each, which no word can hold.
type command string

// line returns the words with a NUL between each two.
func (c command) line() string { return string(c[:len(c)-1]) }

//go:wasmexport init_shell
func InitShell() tollgate.Status {
	var s settings
	g := &shell
	g.guard = readGuard(&s, "/command")
	g.argv, _ = s.flag("argv")
	commands := s.list("commands")
	s.require("commands", commands, `list the commands that calls may run, such as commands = ["git status", "git log *"]`)
	for _, text := range commands {
		g.addCommand(&s, text)
	}
	g.useListed = "run one of: " + clip(strings.Join(commands, "; "))
	if g.exceptions = s.globs("except", g.except, "(?:^| )", "(?: |$)"); g.exceptions != nil {
		g.exceptions.alias(0, ' ')
	}
	return s.status()
}

func (g *shellGuard) addCommand(s *settings, text string) {
	words, open := strings.CutSuffix(text, " *")
	c, problem := g.reader.read(words)
	switch program, _, _ := strings.Cut(string(c), "\x00"); {
	case problem != "":
		s.refuse("commands", "holds "+quote(text)+", which "+problem+". A * may only stand last, as a word of its own after the program")
	case strings.Contains(program, "=") || syntax.IsKeyword(program):
		s.refuse("commands", "holds "+quote(text)+", which starts with an assignment or a keyword: start it with a program")
	case open:
		g.open = append(g.open, c)
	default:
		g.exact = append(g.exact, c)
	}
}

//go:wasmexport decide_shell
func DecideShell() tollgate.Verdict {
	if shell.argv {
		return shell.decideArgv()
	}
	return shell.decide(func(text string) *objection {
		c, problem := shell.reader.read(text)
		if problem != "" {
			return shell.outside(problem)
		}
		return shell.check(c)
	})
}

// decideArgv takes all values, in order, for the words of one command.
func (g *shellGuard) decideArgv() tollgate.Verdict {
	if !newRoute(g.arguments[0]).visit(tollgate.Arg(""), tollgate.Value.Exists) {
		return g.otherwise.Because("the call names no program at ", clip(g.arguments[0]), ": send that argument")
	}
	var words strings.Builder
	verdict := g.decide(func(word string) *objection {
		if strings.IndexByte(word, 0) >= 0 {
			return g.outside("holds a NUL, where the system would cut it short: remove it")
		}
		words.WriteString(word)
		words.WriteByte(0)
		return nil
	})
	if verdict != g.match {
		return verdict
	}
	c := command(words.String())
	if o := g.check(c); o != nil {
		return o.verdict.Because(quote(strings.ReplaceAll(clip(c.line()), "\x00", " ")), " ", o.reason)
	}
	return verdict
}

func (g *shellGuard) check(c command) *objection {
	starts := func(listed command) bool { return strings.HasPrefix(string(c), string(listed)) }
	switch {
	case !slices.Contains(g.exact, c) && !slices.ContainsFunc(g.open, starts):
		return g.outside("is not an allowed command: " + g.useListed)
	case g.exceptions != nil && g.exceptions.search(c.line()) != no:
		return g.outside("holds words that the rule takes out: do without " + clip(strings.Join(g.except, ", ")))
	}
	return nil
}
