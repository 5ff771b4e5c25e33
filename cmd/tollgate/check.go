package main

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/inspect"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/owntools"
)

var checkCommand = command{
	name:    "check",
	summary: "Check the config against the servers' real tools",
	example: "tollgate check -c ~/tollgate.toml",
	setup:   plain(check),
}

// wholeConfig returns the config as a gateway would have it: with its own tools, and the stored policies.
func (inv *invocation) wholeConfig() (*config.Config, error) {
	cfg, err := inv.configAsServed()
	if err != nil {
		return nil, err
	}
	owntools.Declare(cfg)
	return loader.WithStored(inv.ctx, cfg)
}

func check(inv *invocation) error {
	cfg, err := inv.wholeConfig()
	if err != nil {
		return err
	}
	inv.log.ShowOutput = true
	log, done := inv.supervise(slog.LevelWarn)
	defer done()
	report, err := inspect.Check(inv.ctx, cfg, slog.New(withoutRetries{log.Handler()}))
	if err != nil {
		return err
	}
	return inv.report(report, report.OK, func() { printReport(report, "default: "+cfg.Default.String()) })
}

func printReport(report inspect.Report, byDefault string) {
	for _, server := range report.Servers {
		if server.Elsewhere {
			printLine("%s: embedded in another program, so its tools are not checked", server.Name)
			continue
		} else if !server.Running {
			printLine("%s: not running, for the cause below: correct its table, or try its command or URL by hand", server.Name)
			continue
		}
		printItems(server.Name, "tool", server.Tools, byDefault)
		if len(server.Prompts) > 0 {
			printItems(server.Name, "prompt", server.Prompts, byDefault)
		}
		if resources := slices.Concat(server.Resources, server.Templates); len(resources) > 0 {
			printItems(server.Name, "resource", resources, byDefault)
		}
	}
	printLine("")
	for _, problem := range report.Problems {
		printLine("%v", config.Position{File: problem.File, Line: problem.Line}.Errorf("%s", problem.Message))
	}
	if report.OK {
		printLine("ok: the config fits its servers")
	} else {
		printLine("failed: %s", count(len(report.Problems), "problem"))
	}
}

// printItems uses the server's own names, as rules do.
func printItems(server, kind string, items []inspect.Item, byDefault string) {
	printLine("%s: %s", server, count(len(items), kind))
	width := 0
	for _, item := range items {
		width = min(max(width, len(item.Name)), 64)
	}
	for _, item := range items {
		shown := "listed"
		if item.Hidden {
			shown = "hidden"
		}
		printLine("  %-*s  %s  %s", width, item.Name, shown, cmp.Or(strings.Join(item.Rules, "; "), byDefault))
	}
}

// withoutRetries drops the log's line for each failed start of a server, whose cause the report gives once.
type withoutRetries struct{ slog.Handler }

func (h withoutRetries) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withoutRetries{h.Handler.WithAttrs(attrs)}
}

func (h withoutRetries) Handle(ctx context.Context, r slog.Record) error {
	for a := range r.Attrs {
		if a.Key == "next_try" {
			return nil
		}
	}
	return h.Handler.Handle(ctx, r)
}
