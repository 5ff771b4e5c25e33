package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const (
	tagline = "stands between an MCP client and its servers, and lets policies decide each call"
	// largeGroup is how many commands must share their first word for the overview to give them one line.
	largeGroup = 3
)

// A section is a part of the overview and of the man page.
type section struct {
	title    string
	commands []*command
}

// A table holds every command. Help, completion and the man page are all made from it.
type table []section

// under returns the commands whose names start with these words.
func (t table) under(words ...string) (found []*command) {
	for _, s := range t {
		for _, cmd := range s.commands {
			if hasPrefix(cmd.words(), words) {
				found = append(found, cmd)
			}
		}
	}
	return found
}

// named returns the command with the longest name that args start with, or nil.
func (t table) named(args []string) (found *command) {
	for _, cmd := range t.under() {
		if hasPrefix(args, cmd.words()) && (found == nil || len(cmd.name) > len(found.name)) {
			found = cmd
		}
	}
	return found
}

// next returns the words that can follow these in a command's name.
func (t table) next(words ...string) (next []string) {
	for _, cmd := range t.under(words...) {
		if rest := cmd.words()[len(words):]; len(rest) > 0 && !slices.Contains(next, rest[0]) {
			next = append(next, rest[0])
		}
	}
	return next
}

func hasPrefix(words, prefix []string) bool {
	return slices.Equal(words[:min(len(words), len(prefix))], prefix)
}

func (t table) overview(flags *pflag.FlagSet) string {
	var text strings.Builder
	fmt.Fprintf(&text, "tollgate %s.\n", tagline)
	for _, s := range t {
		fmt.Fprintf(&text, "\n%s:\n", s.title)
		for _, cmd := range s.commands {
			word := cmd.words()[0]
			if group := t.under(word); len(group) < largeGroup || cmd.name == word {
				text.WriteString(cmd.line())
			} else if cmd == group[len(group)-1] {
				text.WriteString(helpLine(word+" …", strings.Join(t.next(word), ", ")))
			}
		}
	}
	fmt.Fprintf(&text, "\nFlags:\n%s\nStart with `tollgate demo`. `tollgate help COMMAND` has its flags and an example.\n", flagHelp(flags))
	return text.String()
}

// list shows the commands that start with word.
func (t table) list(word string) string {
	text := "Commands:\n"
	for _, cmd := range t.under(word) {
		text += cmd.line()
	}
	return text
}

func (c *command) line() string {
	return helpLine(strings.TrimPrefix(c.usage(), "tollgate "), c.summary)
}

func helpLine(usage, summary string) string { return fmt.Sprintf("  %-32s %s\n", usage, summary) }

func (c *command) help(flags *pflag.FlagSet) string {
	return fmt.Sprintf("%s.\n\nUsage:\n  %s\n\nFlags:\n%s\nExample:\n  %s\n", c.summary, c.usage(), flagHelp(flags), c.example)
}

// flagHelp lists the flags, and shows a switch without the value that nobody gives it.
func flagHelp(flags *pflag.FlagSet) string {
	const value = "[=true|false]"
	return strings.ReplaceAll(flags.FlagUsages(), value, strings.Repeat(" ", len(value)))
}

// ownFlags returns the flags that c has besides the common ones.
func (c *command) ownFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags = false
	c.setup(flags)
	return flags
}
