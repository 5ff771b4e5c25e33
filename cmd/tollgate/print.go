package main

import (
	"fmt"
	"io"

	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

// print gives a result as JSON if that was asked for, and else as one line.
func (inv *invocation) print(result any, format string, args ...any) {
	if inv.json {
		printJSON(result)
	} else {
		printLine(format, args...)
	}
}

// report is print for a result that takes many lines, and that may be a failed check.
func (inv *invocation) report(result any, ok bool, text func()) error {
	if inv.json {
		printJSON(result)
	} else {
		text()
	}
	if !ok {
		return errReported
	}
	return nil
}

// writeLine is printLine to any writer.
func writeLine(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, terminal.Escape(fmt.Sprintf(format, args...)))
}
