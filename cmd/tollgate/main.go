// Command tollgate stands between an MCP client and its servers, and lets policies decide each call.
// This package only reads flags and prints: all that is trusted lives under host.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
	"github.com/tollgate-mcp/tollgate/internal/version"
)

var commands = []*command{
	&demoCommand, &initCommand, &serveCommand, &checkCommand, &evalCommand,
	&loginCommand, &logoutCommand,
	&pendingCommand, &approveCommand, &rejectCommand, &revokeCommand, &reconcileCommand, &grantsCommand, &reviewCommand, &consoleCommand,
	&pinsAcceptCommand, &pinsCommand, // the longer name first
	&tokenPrincipalCommand, &tokenReviewerCommand,
	&testCommand, &pluginNewCommand, &pluginRunCommand, &pluginBenchCommand, &pluginInspectCommand,
	&pluginKeygenCommand, &pluginSignCommand, &pluginVectorsCommand,
	&auditLogCommand, &auditVerifyCommand,
}

// A command is one thing that tollgate does.
type command struct {
	name     string // one word, or a group and a word
	operands string // as shown in help: one word each, [optional] or repeated…
	summary  string
	example  string
	// setup declares the command's own flags, and returns what runs once they are parsed.
	setup func(*pflag.FlagSet) func(*invocation) error
}

// plain is the setup of a command with no flags of its own.
func plain(run func(*invocation) error) func(*pflag.FlagSet) func(*invocation) error {
	return func(*pflag.FlagSet) func(*invocation) error { return run }
}

// A usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported ends a command that has printed its own account of a failed check or a refusal.
var errReported = errors.New("reported")

func main() {
	// A config may say "${PWD}", which a client, unlike a shell, may leave unset or stale.
	if dir, err := os.Getwd(); err == nil {
		_ = os.Setenv("PWD", dir) // a path is always a valid value
	}
	os.Exit(exitStatus(run(os.Args[1:])))
}

func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, "tollgate:", terminal.Escape(line))
		}
	}
	_, badUsage := errors.AsType[usageError](err)
	if _, badFile := errors.AsType[*tomlfile.Error](err); badUsage || badFile {
		return 2
	}
	return 1
}

func run(args []string) error {
	inv := &invocation{ctx: context.Background()}
	flags := pflag.NewFlagSet("tollgate", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVarP(&inv.configFlag, "config", "c", "", "the config `FILE`; else $TOLLGATE_CONFIG, else tollgate/tollgate.toml in your config folder")
	flags.BoolVar(&inv.json, "json", false, "print JSON")
	help := flags.BoolP("help", "h", false, "show this help")
	showVersion := flags.Bool("version", false, "show the version")

	flags.SetInterspersed(false) // up to the command's name
	if err := flags.Parse(args); err != nil {
		return usagef("%v: see `tollgate --help`", err)
	}
	if args = flags.Args(); len(args) > 0 && args[0] == "help" {
		args, *help = args[1:], true
	}
	switch {
	case *showVersion:
		fmt.Println("tollgate", version.String())
		return nil
	case len(args) == 0 && *help:
		fmt.Print(overview(flags))
		return nil
	case len(args) == 0:
		fmt.Fprint(os.Stderr, overview(flags))
		return usageError{errReported}
	}
	cmd, args, err := findCommand(args)
	if err != nil {
		if *help || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
			fmt.Print(overview(flags))
			return nil
		}
		return err
	}
	action := cmd.setup(flags)
	flags.SetInterspersed(true)
	_ = flags.MarkHidden("version") // the flag was declared above
	if err := flags.Parse(args); err != nil {
		return usagef("%v: see `tollgate %s --help`", err, cmd.name)
	}
	if *help {
		fmt.Printf("%s.\n\nUsage:\n  %s\n\nFlags:\n%s\nExample:\n  %s\n", cmd.summary, cmd.usage(), flags.FlagUsages(), cmd.example)
		return nil
	}
	if inv.args = flags.Args(); !cmd.takes(len(inv.args)) {
		return usagef("wrong number of arguments: write `%s`, as in `%s`", cmd.usage(), cmd.example)
	}
	return action(inv)
}

// findCommand returns the command that args start with, and the rest of them.
func findCommand(args []string) (*command, []string, error) {
	var names, inGroup []string
	for _, cmd := range commands {
		words := strings.Fields(cmd.name)
		if slices.Equal(words, args[:min(len(words), len(args))]) {
			return cmd, args[len(words):], nil
		}
		if names = append(names, words[0]); words[0] == args[0] {
			inGroup = append(inGroup, words[1])
		}
	}
	if inGroup != nil {
		return nil, args, usagef("`tollgate %s` needs one of these after it: %s", args[0], strings.Join(inGroup, ", "))
	}
	return nil, args, usagef("there is no command %q: %s", args[0], tomlfile.Suggest(args[0], slices.Compact(names)))
}

func (c *command) usage() string { return strings.TrimSpace("tollgate " + c.name + " " + c.operands) }

func (c *command) takes(count int) bool {
	most := len(strings.Fields(c.operands))
	return count >= most-strings.Count(c.operands, "[") && (count <= most || strings.Contains(c.operands, "…"))
}

func overview(flags *pflag.FlagSet) string {
	var text strings.Builder
	text.WriteString("tollgate stands between an MCP client and its servers, and lets policies decide each call.\n\nCommands:\n")
	for _, cmd := range commands {
		fmt.Fprintf(&text, "  %-32s %s\n", strings.TrimPrefix(cmd.usage(), "tollgate "), cmd.summary)
	}
	fmt.Fprintf(&text, "\nFlags:\n%s\nStart with `tollgate demo`. `tollgate COMMAND --help` has an example.\n", flags.FlagUsages())
	return text.String()
}
