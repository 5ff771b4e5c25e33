package inspect

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// A Report is how a config fits its servers.
type Report struct {
	OK       bool      `json:"ok"`
	Servers  []Server  `json:"servers"`
	Problems []Problem `json:"problems"`
}

// A Server is what one server offers.
type Server struct {
	Name    string `json:"name"`
	Running bool   `json:"running"`
	// Elsewhere is true of an embedded server, whose tools only its own program has. That is no problem.
	Elsewhere bool   `json:"elsewhere,omitzero"`
	Tools     []Item `json:"tools"`
	Prompts   []Item `json:"prompts,omitempty"`
	Resources []Item `json:"resources,omitempty"`
	Templates []Item `json:"templates,omitempty"`
}

// An Item is how the rules treat one tool, prompt or resource for the principal "local".
type Item struct {
	Name   string   `json:"name"`
	Listed string   `json:"listed"`
	Hidden bool     `json:"hidden"`
	Rules  []string `json:"rules"`
	// ReadOnly is the server's own claim about a tool, and true of the other kinds.
	ReadOnly bool `json:"read_only,omitzero"`
}

// A Problem is a line of the config that cannot do what it says.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Check starts every server and holds the rules up to their tools. An error means that the config does not load.
func Check(ctx context.Context, cfg *config.Config, log *slog.Logger) (report Report, err error) {
	callers := loader.Callers(cfg)
	startable := slices.DeleteFunc(slices.Clone(cfg.Servers), func(s *config.Server) bool { return s.Err != nil })
	err = open(ctx, cfg, startable, call.LocalPrincipal, log, func(rules *policy.Set, view *upstream.View, statuses []upstream.Status) {
		var problems tomlfile.Errors
		var silent []string
		var targets []*call.Target
		for _, configured := range cfg.Servers {
			status := upstream.Status{Name: configured.Name}
			if unset, ok := errors.AsType[*tomlfile.Error](configured.Err); ok {
				status.Err = unset.Err
			} else {
				status, statuses = statuses[0], statuses[1:]
			}
			server := Server{Name: status.Name, Running: status.Err == nil, Elsewhere: errors.Is(status.Err, config.ErrNotEmbedded)}
			if !server.Running {
				silent = append(silent, status.Name)
			}
			if !server.Running && !server.Elsewhere {
				problems.Addf(configured.At, "server %q is not running: %v", status.Name, status.Err)
			}
			for f, list := range [...]*[]Item{&server.Tools, &server.Prompts, &server.Resources, &server.Templates} {
				for _, item := range view.Known(ctx, rpc.Families[f]).Items {
					if item.Server == status.Name {
						plan := gate.Plan(rules, item.Entry, item.Definition)
						*list = append(*list, Item{item.Name, item.Listed, plan.Hidden(callers[0]), plan.RuleNames(callers[0]), item.ReadOnly})
						targets = append(targets, item.Target)
					}
				}
			}
			report.Servers = append(report.Servers, server)
		}
		problems = append(problems, cfg.UnsetForModels()...)
		problems = append(problems, toolCheck{rules: rules, targets: targets, silent: silent, callers: callers}.run(cfg)...)
		for _, problem := range slices.Concat(problems, cfg.Lint(), rules.Lint(targets, silent, callers)) {
			report.Problems = append(report.Problems, Problem{problem.At.File, problem.At.Line, problem.Err.Error()})
		}
		report.OK = len(report.Problems) == 0
	})
	return report, err
}
