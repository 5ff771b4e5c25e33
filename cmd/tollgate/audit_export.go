package main

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var auditExportCommand = command{
	name:    "audit export",
	summary: "Write events as JSON Lines, as CSV, or as a bundle that proves them",
	example: "tollgate audit export --since 2026-03-01 --format csv > march.csv",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		format := flags.String("format", "jsonl", "the `FORMAT`: jsonl, csv or bundle")
		filter := filterFlags(flags)
		return func(inv *invocation) error {
			write := map[string]func(*invocation, *ledger.Ledger, audit.Filter) error{"jsonl": writeLines, "csv": writeCSV, "bundle": writeBundle}[*format]
			switch {
			case write == nil:
				return usagef("there is no format %q: write jsonl, csv or bundle", *format)
			case inv.json && *format == "csv":
				return usagef("--json and --format csv exclude each other: keep one")
			}
			return auditor(func(inv *invocation, l *ledger.Ledger) error { return write(inv, l, *filter) })(inv)
		}
	},
}

func writeBundle(inv *invocation, l *ledger.Ledger, filter audit.Filter) error {
	defer printing("writing the bundle").End()
	return l.Bundle(inv.ctx, os.Stdout, filter)
}

func writeLines(inv *invocation, l *ledger.Ledger, filter audit.Filter) error {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	defer out.Flush()
	exporting := printing("exporting events")
	defer exporting.End()
	for body, err := range l.Bodies(inv.ctx, filter) {
		exporting.Add(1)
		if err == nil {
			_, err = fmt.Fprintln(out, terminal.Escape(string(body)))
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

var csvColumns = []string{
	"seq", "time", "type", "call", "request", "principal", "kind", "server", "tool", "verdict", "rule", "code",
	"reviewer", "reason", "outcome", "epoch", "session", "digest", "rule_set", "key", "more",
}

// csvRow puts what has no column of its own in the last, as JSON.
func csvRow(e audit.Event) []string {
	take := func(text *string) (was string) {
		was, *text = *text, ""
		return was
	}
	row := []string{
		strconv.FormatInt(e.Seq, 10), e.Time.Format(time.RFC3339Nano), e.Type, take(&e.Call), take(&e.Request), take(&e.Principal),
		take(&e.Kind), take(&e.Server), take(&e.Tool), take(&e.Verdict), take(&e.Rule), take((*string)(&e.Code)), take(&e.Reviewer),
		take(&e.Reason), take((*string)(&e.Outcome)), take(&e.Epoch), take(&e.Session), take(&e.Digest), take(&e.RuleSet), e.Key, "",
	}
	e.Key, e.Type = "", ""
	if _, more, found := strings.Cut(string(call.Marshal(e)), `"type":"",`); found {
		row[len(row)-1] = "{" + more
	}
	return row
}

// formula finds where a spreadsheet would begin one: at the start of a cell, or after the ";" at which some locales split.
var formula = regexp.MustCompile(`(^|;)([ "]*[-+=@＝＋－＠])`)

func spreadsheetSafe(cell string) string {
	if cell = terminal.Escape(cell); !strings.ContainsAny(cell, "-+=@＝＋－＠") {
		return cell
	}
	return formula.ReplaceAllString(cell, "$1'$2")
}

func writeCSV(inv *invocation, l *ledger.Ledger, filter audit.Filter) error {
	out := csv.NewWriter(os.Stdout)
	defer out.Flush()
	if err := out.Write(csvColumns); err != nil {
		return err
	}
	exporting := printing("exporting events")
	defer exporting.End()
	for e, err := range l.Events(inv.ctx, filter) {
		exporting.Add(1)
		if err != nil {
			return err
		}
		row := csvRow(e)
		for i := range row {
			row[i] = spreadsheetSafe(row[i])
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
