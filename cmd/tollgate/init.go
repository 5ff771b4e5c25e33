package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/adopt"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var initCommand = command{
	name:    "init",
	summary: "Put tollgate between your MCP clients and their servers",
	example: "tollgate init --from ~/.cursor/mcp.json",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		from := flags.String("from", "", "the client's config `FILE`; else all that are found")
		yes := flags.BoolP("yes", "y", false, "apply the change without asking")
		undo := flags.Bool("undo", false, "give the clients their own entries back")
		return func(inv *invocation) error { return initialize(inv, *from, *yes, *undo) }
	},
}

func initialize(inv *invocation, from string, yes, undo bool) error {
	options, err := adoptOptions(inv, from)
	if err != nil {
		return err
	}
	_, done := inv.supervise(slog.LevelWarn)
	defer done()
	attended := isTerminal(os.Stdin)
	options.Preview = !yes && !attended
	options.Trust = func(file string, servers []string) bool {
		if yes {
			return from != "" // a yes given in advance cannot cover a file that the user has not named
		}
		fmt.Fprintf(os.Stderr, "%s may have been written by somebody else. To list their tools, tollgate would start:\n", terminal.Escape(file))
		for _, server := range servers {
			fmt.Fprintln(os.Stderr, " ", terminal.Escape(server))
		}
		return inv.askYes("start them")
	}
	var plan *adopt.Plan
	if undo {
		plan, err = adopt.PrepareUndo(options)
	} else {
		plan, err = adopt.Prepare(inv.ctx, options)
	}
	if err != nil {
		return err
	}
	if !inv.json {
		showPlan(os.Stdout, plan)
	} else if attended && !yes {
		showPlan(os.Stderr, plan)
	}
	switch {
	case plan.Empty():
	case options.Preview:
		err = errors.New("nothing was started or changed: run this on a terminal, or add --yes")
	case yes || inv.askYes("make these changes"):
		err = plan.Apply()
	default:
		err = errors.New("nothing was changed, since the answer was not yes")
	}
	if inv.json {
		printJSON(plan)
	} else {
		printOutcome(plan, undo)
	}
	for _, file := range plan.Files {
		if file.Error != "" {
			err = errors.Join(err, errors.New(file.Error))
		}
	}
	return err
}

func adoptOptions(inv *invocation, from string) (o adopt.Options, err error) {
	if o.Config, _, err = config.Place(inv.configFlag); err != nil {
		return o, err
	}
	if o.Config, err = filepath.Abs(o.Config); err == nil && from != "" {
		o.From, err = filepath.Abs(from)
	}
	if err == nil {
		o.Binary, err = ownPath()
	}
	return o, err
}

// ownPath prefers the path by which tollgate was run: a package manager's link outlives the version behind it.
func ownPath() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", err
	}
	found, _ := exec.LookPath(os.Args[0]) // if that or Abs fails, the files differ below
	found, _ = filepath.Abs(found)
	binaryInfo, _ := os.Stat(binary)
	if foundInfo, _ := os.Stat(found); os.SameFile(binaryInfo, foundInfo) {
		return found, nil
	}
	return binary, nil
}
