package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var (
	marksCommand = command{
		name:    "marks",
		summary: "Show the lasting tokens that callers carry",
		example: "tollgate marks",
		setup:   reviewing(listMarks),
	}
	marksClearCommand = command{
		name:     "marks clear",
		operands: "ID",
		summary:  "Take a lasting token off a caller",
		example:  `tollgate marks clear 5d1c --reason "the agent has started a new conversation"`,
		setup: deciding("why, as `TEXT` for the audit log", func(inv *invocation, reason string) error {
			return inv.asReviewer(func(client *console.Client, who review.Reviewer) error { return clearMark(inv, client, who, reason) })
		}),
	}
)

func listMarks(inv *invocation) error {
	marks, err := list(inv, func(client *console.Client) ([]review.Mark, error) { return client.Marks(inv.ctx) })
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(marks)
	case len(marks) == 0:
		printLine("No caller carries a mark.")
	default:
		for _, m := range marks {
			showMark(os.Stdout, m)
			printLine("")
		}
		printLine("%s in force. Use `tollgate marks clear ID`.", count(len(marks), "mark"))
	}
	return nil
}

func showMark(out io.Writer, m review.Mark) {
	row := func(label, format string, args ...any) { showRow(out, label, format, args...) }
	row("mark", "%s, ends in %s", m.ID, until(m.Expires))
	row("token", "%s, on %s since %s", cmp.Or(m.Token, "(tampered with)"), m.Principal, m.Since.Local().Format(time.DateTime))
	row("rule", "%q, last for %s on %s (call %s)", m.Rule, m.Tool, m.Server, m.Call)
}

func clearMark(inv *invocation, client *console.Client, who review.Reviewer, reason string) error {
	id := inv.args[0]
	marks, err := client.Marks(inv.ctx)
	switch marks = slices.DeleteFunc(marks, func(m review.Mark) bool { return id == "" || !strings.HasPrefix(m.ID, id) }); {
	case err != nil:
		return err
	case len(marks) == 0:
		return fmt.Errorf("%w as %.100q: give an id that `tollgate marks` lists; this one may have ended", review.ErrNoSuchMark, id)
	case len(marks) > 1:
		return fmt.Errorf("more than one mark begins with %q: give more of the id", id)
	}
	mark := marks[0]
	if who.Owner {
		if err := consent("clear", "this mark", "mark "+mark.ID, func(out io.Writer) { showMark(out, mark) }); err != nil {
			return err
		}
	}
	if mark, err = client.ClearMark(inv.ctx, mark.ID, reason); err == nil && inv.json {
		printJSON(mark)
	} else if err == nil {
		printLine("Cleared the mark %q of %s.", mark.Token, mark.Principal)
	}
	return err
}
