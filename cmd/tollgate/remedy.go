package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// remedies are for the system's own errors, by how their messages end.
var remedies = map[syscall.Errno]string{
	syscall.ENOENT:       "correct the path",
	syscall.ENOTDIR:      "correct the path",
	syscall.EISDIR:       "name a file in it",
	syscall.EEXIST:       "give another name, or move that file away",
	syscall.EACCES:       "run this as the user who owns it, or change its mode",
	syscall.EROFS:        "use a place that can be written to",
	syscall.ENOSPC:       "free some space, and try again",
	syscall.EMFILE:       "raise the limit, as with `ulimit -n`",
	syscall.ECONNREFUSED: "check the address, and that the service is running",
}

// withRemedy completes a message that ends in the system's words, whichever part of tollgate met them.
func withRemedy(message string) string {
	for cause, remedy := range remedies {
		if strings.HasSuffix(message, cause.Error()) {
			return message + ": " + remedy
		}
	}
	return message
}

// badFlag words an error of the flags of a command, which is empty before its name.
func badFlag(err error, flags *pflag.FlagSet, command string) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if name := tomlfile.Closest(unknown.GetSpecifiedName(), names); name != "" {
			return usagef("%v: did you mean --%s?", err, name)
		}
	}
	return usagef("%v: see `%s --help`", err, strings.TrimSpace("tollgate "+command))
}

// noCommand answers words that are only the start of some commands' names, or not even that.
func (t table) noCommand(words []string) error {
	word, next := words[0], t.next(words[0])
	if next != nil && len(words) > 1 && !strings.HasPrefix(words[1], "-") {
		return usagef("there is no command %q: %s", word+" "+words[1], tomlfile.Suggest(words[1], next))
	} else if next != nil {
		return usagef("`tollgate %s` needs one of these after it: %s", word, strings.Join(next, ", "))
	}
	var meant []string
	for _, cmd := range t.under() {
		if slices.Contains(cmd.words(), word) {
			meant = append(meant, fmt.Sprintf("%q", cmd.name))
		}
	}
	if name := tomlfile.Closest(word, t.next()); meant == nil && name != "" {
		meant = append(meant, fmt.Sprintf("%q", name))
	}
	if meant == nil {
		return usagef("there is no command %q: `tollgate --help` lists them", word)
	}
	return usagef("there is no command %q: did you mean %s?", word, strings.Join(meant, " or "))
}
