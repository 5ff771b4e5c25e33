package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/pin"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var (
	pinsCommand = command{
		name:     "pins",
		operands: "[SERVER]",
		summary:  "Show how tools have changed since they were pinned",
		example:  "tollgate pins files",
		setup:    reviewing(listChanges),
	}
	pinsAcceptCommand = command{
		name:     "pins accept",
		operands: "SERVER [TOOL]",
		summary:  "Accept a server's changed tools, as after an upgrade",
		example:  `tollgate pins accept files --reason "upgraded to 2.0"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			ids := flags.StringSlice("id", nil, "only the change with this `ID`; may be repeated")
			return deciding("why, as `TEXT` for the audit log", func(d decision) error { return acceptChanges(d, *ids) })(flags)
		},
	}
)

const shortID = 12

func listChanges(inv *invocation) error {
	changes, err := list(inv, func(client *console.Client) ([]*pin.Change, error) { return selectChanges(inv, client) })
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(changes)
	case len(changes) == 0:
		printLine("No tool has been seen to change.")
	default:
		showChanges(os.Stdout, changes)
		printLine("%s waiting. Use `tollgate pins accept SERVER [TOOL]`.", count(len(changes), "change"))
	}
	return nil
}

// selectChanges returns the changes that the operands SERVER and TOOL leave.
func selectChanges(inv *invocation, client *console.Client) ([]*pin.Change, error) {
	changes, err := client.Changes(inv.ctx)
	return slices.DeleteFunc(changes, func(c *pin.Change) bool {
		return !slices.Equal(inv.args, []string{c.Server, c.Tool}[:len(inv.args)])
	}), err
}

func showChanges(out io.Writer, changes []*pin.Change) {
	for _, c := range changes {
		fmt.Fprintf(out, "%s on %s, change %.*s\n", terminal.Escape(c.Tool), terminal.Escape(c.Server), shortID, c.ID)
		for line := range strings.SplitSeq(c.Difference, "\n") {
			fmt.Fprintf(out, "  %s\n", terminal.Escape(line))
		}
		fmt.Fprintln(out)
	}
}

func acceptChanges(d decision, ids []string) error {
	changes, err := selectChanges(d.invocation, d.client)
	if err != nil {
		return err
	}
	named := func(c *pin.Change, id string) bool { return len(id) >= shortID && strings.HasPrefix(c.ID, id) }
	for _, id := range ids {
		if !slices.ContainsFunc(changes, func(c *pin.Change) bool { return named(c, id) }) {
			return fmt.Errorf("no change to %q has the id %q: `tollgate pins` lists those that wait", strings.Join(d.args, " "), id)
		}
	}
	changes = slices.DeleteFunc(changes, func(c *pin.Change) bool {
		return len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return named(c, id) })
	})
	switch {
	case len(changes) == 0:
		err = fmt.Errorf("no change to %q is waiting: `tollgate pins` lists those that are", strings.Join(d.args, " "))
	case d.who.Owner:
		err = d.consent("accept", count(len(changes), "change"), "each pin", func(out io.Writer) { showChanges(out, changes) })
	case !d.json:
		showChanges(os.Stdout, changes)
	}
	if err != nil {
		return err
	}
	done, err := d.client.Accept(d.ctx, changes, d.reason)
	switch approved := done.Approved; {
	case err != nil:
		return err
	case d.json:
		printJSON(done)
	case len(approved) == 0:
		printLine("Accepted %s.", count(len(changes), "change"))
	default:
		printLine("Accepted %s, and approved %s that waited for nothing else.", count(len(changes), "change"), count(len(approved), "call"))
	}
	return nil
}
