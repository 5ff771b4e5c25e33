package main

import (
	"cmp"
	"io"
	"time"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var (
	marksCommand = command{
		name:    "marks",
		summary: "Show the lasting tokens that callers carry",
		example: "tollgate marks",
		setup:   inForce("mark", (*console.Client).Marks, showMark, "No caller carries a mark.", "tollgate marks clear ID"),
	}
	marksClearCommand = command{
		name:     "marks clear",
		operands: "ID",
		summary:  "Take a lasting token off a caller",
		example:  `tollgate marks clear 5d1c --reason "the agent has started a new conversation"`,
		setup:    deciding("why, as `TEXT` for the audit log", clearMark),
	}
)

func showMark(out io.Writer, m review.Mark) {
	row := func(label, format string, args ...any) { showRow(out, label, format, args...) }
	row("mark", "%s, ends in %s", m.ID, until(m.Expires))
	row("token", "%s, on %s since %s", cmp.Or(m.Token, "(tampered with)"), m.Principal, m.Since.Local().Format(time.DateTime))
	row("rule", "%q, last for %s on %s (call %s)", m.Rule, m.Tool, m.Server, m.Call)
}

func clearMark(d decision) error {
	marks, err := d.client.Marks(d.ctx)
	if err != nil {
		return err
	}
	mark, err := review.FindMark(marks, d.args[0])
	if err == nil {
		err = d.ownersConsent(d.who, "clear", "this mark", "mark "+mark.ID, func(out io.Writer) { showMark(out, mark) })
	}
	if err == nil {
		mark, err = d.client.ClearMark(d.ctx, mark.ID, d.reason)
	}
	if err == nil {
		d.print(mark, "Cleared the mark %q of %s.", mark.Token, mark.Principal)
	}
	return err
}
