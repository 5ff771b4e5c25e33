package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var auditLogCommand = command{
	name:    "audit log",
	summary: "Print the audit log, oldest event first",
	example: "tollgate audit log --verdict deny --since 2h --follow",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		follow := flags.BoolP("follow", "f", false, "go on printing events as they come")
		filter := filterFlags(flags)
		return auditor(func(inv *invocation, l *ledger.Ledger) error {
			show := func(part audit.Filter) error { return printLog(inv, l, part) }
			switch {
			case !*follow:
				return show(*filter)
			case filter.Before > 0 || !filter.Until.IsZero():
				return usagef("--follow has no end: leave out --before and --until")
			}
			return l.Follow(inv.ctx, *filter, show)
		})
	},
}

func auditor(work func(*invocation, *ledger.Ledger) error) func(*invocation) error {
	return func(inv *invocation) error {
		cfg, err := inv.config()
		if err != nil {
			return err
		}
		return inv.withLedger(cfg, func(l *ledger.Ledger) error { return work(inv, l) })
	}
}

func printLog(inv *invocation, l *ledger.Ledger, filter audit.Filter) error {
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for event, err := range l.Events(inv.ctx, filter) {
		if err != nil {
			return err
		}
		if inv.json {
			fmt.Fprintln(out, terminal.Escape(string(call.Marshal(event))))
		} else {
			fmt.Fprintln(out, terminal.Escape(describe(event)))
		}
	}
	return out.Flush()
}

func describe(e audit.Event) string {
	var line strings.Builder
	fmt.Fprintf(&line, "%4d  %s  %-9s", e.Seq, e.Time.UTC().Format(time.RFC3339), e.Type)
	add := func(format, value string) {
		if value != "" {
			fmt.Fprintf(&line, format, value)
		}
	}
	add("  %-8s", e.Verdict+string(e.Outcome))
	if e.Server == "" {
		add("  %q", e.Tool) // the agent's own spelling of a tool that there is not
	} else {
		add("  %s", e.Server+"/"+e.Tool)
	}
	add("  principal=%s", e.Principal)
	add("  rule=%q", e.Rule)
	add("  code=%s", string(e.Code))
	add("  reviewer=%s", e.Reviewer)
	add("  reason=%q", e.Reason)
	add("  call=%s", e.Call)
	add("  request=%s", e.Request)
	add("  epoch=%s", e.Epoch)
	add("  session=%s", e.Session)
	if e.Round > 0 {
		fmt.Fprintf(&line, "  round=%d", e.Round)
	}
	for _, advice := range e.Advice {
		fmt.Fprintf(&line, "  provider=%q:%s:%.4g", advice.Provider, advice.Choice, advice.Confidence)
	}
	for _, vote := range e.Monitored {
		fmt.Fprintf(&line, "  monitored=%q:%s", vote.Rule, vote.Verdict)
	}
	for _, projection := range e.Projections {
		add("  %s", string(projection.Value))
	}
	add("  %s", string(e.Details))
	return line.String()
}
