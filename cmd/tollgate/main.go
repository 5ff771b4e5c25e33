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

var commands = table{
	{"Set up and run", []*command{
		&demoCommand, &initCommand, &serveCommand, &checkCommand, &evalCommand,
		&loginCommand, &logoutCommand, &tokenPrincipalCommand, &tokenReviewerCommand,
	}},
	{"Review", []*command{
		&pendingCommand, &approveCommand, &rejectCommand, &revokeCommand, &reconcileCommand, &grantsCommand,
		&reviewCommand, &consoleCommand, &pinsCommand, &pinsAcceptCommand, &marksCommand, &marksClearCommand,
	}},
	{"Write policies", []*command{
		&testCommand, &pluginNewCommand, &pluginRunCommand, &pluginBenchCommand, &pluginInspectCommand,
		&pluginKeygenCommand, &pluginSignCommand, &pluginVectorsCommand,
	}},
	{"Stored policies", policyCommands},
	{"Audit and govern", []*command{
		&auditLogCommand, &auditExportCommand, &auditVerifyCommand, &auditCheckpointCommand, &auditReceiptCommand, &auditCheckCommand,
		&auditKeyCommand, &auditRotateCommand, &auditRestoredCommand, &auditReindexCommand, &auditReplayCommand, &auditReplaySaveCommand,
	}},
	{"Epochs and sessions", []*command{
		&epochCreateCommand, &epochListCommand, &epochEnterCommand, &epochExitCommand, &epochSealCommand, &epochArchiveCommand, &epochExportCommand,
		&sessionCreateCommand, &sessionListCommand, &sessionEnterCommand, &sessionExitCommand, &sessionEndCommand,
	}},
	{"Maintain", []*command{
		&storeBackupCommand, &storeRestoreCommand, &storeMoveCommand, &completionCommand, &manCommand,
	}},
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
			fmt.Fprintln(os.Stderr, "tollgate:", terminal.Escape(withRemedy(line)))
		}
	}
	_, badUsage := errors.AsType[usageError](err)
	if _, badFile := errors.AsType[*tomlfile.Error](err); badUsage || badFile {
		return 2
	}
	return 1
}

// commonFlags returns the flags that every command takes.
func commonFlags(inv *invocation) *pflag.FlagSet {
	flags := pflag.NewFlagSet("tollgate", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVarP(&inv.configFlag, "config", "c", "", "the config `FILE`; else $TOLLGATE_CONFIG, else tollgate/tollgate.toml in your config folder")
	flags.BoolVar(&inv.json, "json", false, "print JSON")
	flags.BoolVarP(&inv.help, "help", "h", false, "show this help")
	flags.BoolVar(&inv.version, "version", false, "show the version")
	return flags
}

func run(args []string) error {
	if len(args) > 0 && args[0] == completeWord {
		commands.complete(args[1:])
		return nil
	}
	inv := &invocation{ctx: context.Background(), commands: commands}
	flags := commonFlags(inv)
	flags.SetInterspersed(false) // up to the command's name
	if err := flags.Parse(args); err != nil {
		return badFlag(err, flags, "")
	}
	if args = flags.Args(); len(args) > 0 && args[0] == "help" {
		args, inv.help = args[1:], true
	}
	switch {
	case inv.version && inv.json:
		printJSON(map[string]string{"version": version.String()})
		return nil
	case inv.version:
		fmt.Println("tollgate", version.String())
		return nil
	case len(args) == 0 && inv.help:
		fmt.Print(commands.overview(flags))
		return nil
	case len(args) == 0:
		fmt.Fprint(os.Stderr, commands.overview(flags))
		return usageError{errReported}
	}
	cmd := commands.named(args)
	switch help := inv.help || slices.Contains(args, "--help") || slices.Contains(args, "-h"); {
	case cmd == nil && help && commands.next(args[0]) != nil:
		fmt.Print(commands.list(args[0]))
		return nil
	case cmd == nil:
		return commands.noCommand(args)
	}
	args = args[len(cmd.words()):]
	action := cmd.setup(flags)
	flags.SetInterspersed(true)
	_ = flags.MarkHidden("version") // the flag was declared above
	if err := flags.Parse(args); err != nil {
		return badFlag(err, flags, cmd.name)
	}
	if inv.help {
		fmt.Print(cmd.help(flags))
		return nil
	}
	if inv.args = flags.Args(); !cmd.takes(len(inv.args)) {
		return usagef("wrong number of arguments: write `%s`, as in `%s`", cmd.usage(), cmd.example)
	}
	showProgress()
	return action(inv)
}

func (c *command) words() []string { return strings.Fields(c.name) }

func (c *command) usage() string { return strings.TrimSpace("tollgate " + c.name + " " + c.operands) }

func (c *command) takes(count int) bool {
	most := len(strings.Fields(c.operands))
	return count >= most-strings.Count(c.operands, "[") && (count <= most || strings.Contains(c.operands, "…"))
}
