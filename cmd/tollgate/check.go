package main

import (
	"cmp"
	"log/slog"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/inspect"
)

var checkCommand = command{
	name:    "check",
	summary: "Check the config against the servers' real tools",
	example: "tollgate check -c ~/tollgate.toml",
	setup:   plain(check),
}

func check(inv *invocation) error {
	cfg, err := inv.config()
	if err != nil {
		return err
	}
	log, done := inv.supervise(slog.LevelWarn)
	defer done()
	report, err := inspect.Check(inv.ctx, cfg, log)
	if err != nil {
		return err
	}
	if inv.json {
		printJSON(report)
	} else {
		printReport(report, "default: "+cfg.Default.String())
	}
	if !report.OK {
		return errReported
	}
	return nil
}

func printReport(report inspect.Report, byDefault string) {
	for _, server := range report.Servers {
		if !server.Running {
			printLine("%s: not running", server.Name)
			continue
		}
		printLine("%s: %s", server.Name, count(len(server.Tools), "tool"))
		width := 0
		for _, tool := range server.Tools {
			width = max(width, len(tool.Listed))
		}
		for _, tool := range server.Tools {
			shown, rules := "listed", strings.Join(tool.Rules, "; ")
			if tool.Hidden {
				shown = "hidden"
			}
			printLine("  %-*s  %s  %s", width, tool.Listed, shown, cmp.Or(rules, byDefault))
		}
	}
	printLine("")
	for _, problem := range report.Problems {
		printLine("%s:%d: %s", problem.File, problem.Line, problem.Message)
	}
	if report.OK {
		printLine("ok: the config fits its servers")
	} else {
		printLine("failed: %s", count(len(report.Problems), "problem"))
	}
}
