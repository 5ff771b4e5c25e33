package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var pendingCommand = command{
	name:    "pending",
	summary: "Show the calls that wait for a person, in full",
	example: "tollgate pending",
	setup:   plain(pending),
}

func pending(inv *invocation) error {
	var requests []review.Request
	err := inv.asReviewer(func(l *ledger.Ledger, _ review.Reviewer) (err error) {
		requests, err = l.Pending(inv.ctx)
		return err
	})
	switch {
	case errors.Is(err, ledger.ErrNoState):
		fmt.Fprintln(os.Stderr, "tollgate:", terminal.Escape(err.Error())) // it may be the wrong config
	case err != nil:
		return err
	}
	if inv.json {
		printJSON(requests)
		return nil
	}
	for _, request := range requests {
		showRequest(os.Stdout, request)
		printLine("")
	}
	if len(requests) == 0 {
		printLine("No call is waiting.")
	} else {
		printLine("%s waiting. Use `tollgate approve ID` or `tollgate reject ID`.", count(len(requests), "call"))
	}
	return nil
}

// showRequest writes all of a request: nothing is shortened, and nothing in it can hide.
func showRequest(out io.Writer, r review.Request) {
	row := func(label, format string, args ...any) {
		fmt.Fprintf(out, "%-10s %s\n", label, terminal.Escape(fmt.Sprintf(format, args...)))
	}
	row("request", "%s, %s, expires in %s", r.ID, r.State, until(r.Expires))
	row("call", "%s on %s", r.Tool, r.Server)
	row("from", "%s, in a client that calls itself %q", r.Principal, r.Client)
	for _, demand := range r.Demands {
		row("rule", "%q needs %s: %s", demand.Rule, approvers(demand.Approvers, demand.Roles), demand.Reason)
		for line := range strings.Lines(demand.Detail) {
			row("", "%s", strings.TrimSuffix(line, "\n"))
		}
	}
	for _, approval := range r.Approvals {
		row("approved", "by %s: %q", approval.Name, approval.Reason)
	}
	label := "arguments"
	for line := range strings.SplitSeq(layOut(r.Arguments), "\n") {
		row(label, "%s", line)
		label = ""
	}
}

// layOut indents JSON and keeps each string and number as it was written.
func layOut(arguments jsontext.Value) string {
	indented := arguments.Clone()
	if indented.Indent(jsontext.WithIndent("  ")) != nil {
		return string(arguments) // a request that is over has none
	}
	return string(indented)
}

func until(t time.Time) time.Duration { return max(0, time.Until(t).Round(time.Second)) }
