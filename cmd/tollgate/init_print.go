package main

import (
	"io"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/adopt"
)

func showPlan(w io.Writer, plan *adopt.Plan) {
	show := func(format string, args ...any) { writeLine(w, format, args...) }
	each := func(prefix string, lines []string) {
		for _, line := range lines {
			show("%s%s", prefix, line)
		}
	}
	for _, file := range plan.Files {
		if len(file.Changes)+len(file.Gated)+len(file.Skipped) == 0 {
			continue
		}
		show("%s: %s", file.Client, file.Path)
		for _, change := range file.Changes {
			show("  %s", change.Entry)
			each("    - ", change.Removed)
			each("    + ", change.Added)
			if len(change.Allowed) > 0 {
				show("    allowed: %s", strings.Join(change.Allowed, ", "))
			}
			each("    note: ", change.Notes)
		}
		if len(file.Gated) > 0 {
			show("  already behind tollgate: %s", strings.Join(file.Gated, ", "))
		}
		for _, skip := range file.Skipped {
			show("  skipped %s: %s", skip.Entry, skip.Reason)
		}
		show("")
	}
	if each("", plan.Notes); len(plan.Notes) > 0 {
		show("")
	}
}

func printOutcome(plan *adopt.Plan, undo bool) {
	if plan.Empty() {
		printLine("Nothing to change.")
	}
	if !plan.Applied {
		return
	}
	for _, file := range plan.Files {
		switch {
		case len(file.Changes) == 0 || file.Error != "":
		case undo:
			printLine("Restored %s.", file.Path)
		default:
			printLine("Changed %s. Its backup is %s.", file.Path, file.Backup)
		}
	}
	if undo {
		printLine("Restart the client.")
	} else {
		printLine("The rules are in %s. Restart the client. `tollgate init --undo` takes tollgate out again.", plan.Config)
	}
}
