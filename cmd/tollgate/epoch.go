package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

var (
	epochCreateCommand = command{
		name:     "epoch create",
		operands: "ID",
		summary:  "Create an epoch: a span of work that can be sealed and proved",
		example:  `tollgate epoch create release-2.0 --description "Ship 2.0"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			s := epoch.Span{Kind: epoch.Epoch}
			flags.StringVar(&s.Description, "description", "", "what it is for, as `TEXT`")
			flags.StringArrayVar(&s.RootIntents, "intent", nil, "one of its root intents, as `TEXT`; may be repeated")
			return onSpans(func(w *spanWork) error {
				s.ID = w.args[0]
				return w.print(w.ledger.CreateSpan(w.ctx, s, w.by))
			})
		},
	}
	epochListCommand = command{
		name:    "epoch list",
		summary: "List the epochs, and who is in each",
		example: "tollgate epoch list",
		setup:   plain(onSpans(func(w *spanWork) error { return w.list(epoch.Epoch, "") })),
	}
	epochEnterCommand = enterCommand(epoch.Epoch, "release-2.0")
	epochExitCommand  = exitCommand(epoch.Epoch)
	epochSealCommand  = command{
		name:     "epoch seal",
		operands: "ID",
		summary:  "Close an epoch for good, and sign a checkpoint",
		example:  `tollgate epoch seal release-2.0 --summary "Shipped"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			summary := flags.String("summary", "", "what came of it, as `TEXT`")
			return onSpans(func(w *spanWork) error { return w.advance(epoch.Epoch, epoch.Sealed, *summary) })
		},
	}
	epochArchiveCommand = command{
		name:     "epoch archive",
		operands: "ID",
		summary:  "Archive a sealed epoch",
		example:  "tollgate epoch archive release-2.0",
		setup:    plain(onSpans(func(w *spanWork) error { return w.advance(epoch.Epoch, epoch.Archived, "") })),
	}
)

// identify returns who runs a command that works on the config's own store.
func (inv *invocation) identify() (cfg *config.Config, who review.Reviewer, err error) {
	if cfg, err = inv.config(); err != nil {
		return nil, who, err
	}
	credential, err := identity.Identify(inv.ctx, cfg, reviewerToken())
	who, _ = credential.Reviewer(cfg)
	return cfg, who, err
}

// spanWork is one command on epochs or sessions.
type spanWork struct {
	*invocation
	cfg    *config.Config
	ledger *ledger.Ledger
	by     epoch.Actor
}

// onSpans asks the owner for no consent, since none of these commands lets a call run that the rules would not.
func onSpans(work func(*spanWork) error) func(*invocation) error {
	return func(inv *invocation) error {
		cfg, who, err := inv.identify()
		if err != nil {
			return err
		}
		l, err := ledger.Create(inv.ctx, cfg.Storage) // an epoch may begin before the first call
		if err != nil {
			return err
		}
		return errors.Join(work(&spanWork{inv, cfg, l, epoch.Actor{Reviewer: who.Name}}), l.Close())
	}
}

func (w *spanWork) advance(kind epoch.Kind, to epoch.State, summary string) error {
	return w.print(w.ledger.AdvanceSpan(w.ctx, kind, w.args[0], to, summary, w.by))
}

func (w *spanWork) print(s *epoch.Span, err error) error {
	switch {
	case err != nil:
		return err
	case w.json:
		printJSON(s)
	case s.State == epoch.Active:
		printLine("Created %[1]s %[2]s. Use `tollgate %[1]s enter %[2]s`.", s.Kind, s.ID)
	default:
		printLine("The %s %s is %s.", s.Kind, s.ID, s.State)
	}
	return nil
}

func (w *spanWork) list(kind epoch.Kind, agent string) error {
	spans, err := w.ledger.Spans(w.ctx, kind, agent, 0)
	switch {
	case err != nil:
		return err
	case w.json:
		printJSON(spans)
		return nil
	case len(spans) == 0:
		printLine("There is no %s to list.", kind)
	}
	for _, s := range spans {
		line := fmt.Sprintf("%s  %-9s  %s", s.CreatedAt.Format(time.RFC3339), s.State, s.ID)
		for _, field := range [][2]string{
			{"agent", s.AgentID}, {"branch", s.WorkingBranch}, {"description", s.Description}, {"summary", s.Summary}, {"entered_by", strings.Join(s.EnteredBy, ",")},
		} {
			if field[1] != "" {
				line += fmt.Sprintf("  %s=%q", field[0], field[1])
			}
		}
		printLine("%s", line)
	}
	return nil
}

// onPointer is onSpans for a command that moves a principal's pointer.
func onPointer(flags *pflag.FlagSet, work func(*spanWork) error) func(*invocation) error {
	principal := flags.String("principal", call.LocalPrincipal, "the caller with this `NAME`")
	return onSpans(func(w *spanWork) error {
		w.by.Principal = *principal
		return work(w)
	})
}

func enterCommand(kind epoch.Kind, example string) command {
	return command{
		name:     string(kind) + " enter",
		operands: "ID",
		summary:  fmt.Sprintf("Stamp a caller's calls with this %s from now on", kind),
		example:  fmt.Sprintf("tollgate %s enter %s", kind, example),
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			return onPointer(flags, func(w *spanWork) error { return w.enter(kind) })
		},
	}
}

func (w *spanWork) enter(kind epoch.Kind) error {
	names, name := append(slices.Sorted(maps.Keys(w.cfg.Principals)), call.LocalPrincipal), w.by.Principal
	if w.cfg.Anonymous {
		names = append(names, config.AnonymousPrincipal)
	}
	if !slices.Contains(names, name) && (w.cfg.OIDC == nil || !strings.HasPrefix(name, config.OIDCPrefix)) {
		return usagef("the config has no principal %q: %s", name, tomlfile.Suggest(name, names))
	}
	entered, err := w.ledger.Enter(w.ctx, kind, w.args[0], w.by)
	switch {
	case err != nil:
		return err
	case w.json:
		printJSON(entered)
	case entered.Previous != nil:
		printLine("%s has left %s %s, and entered %s.", name, kind, *entered.Previous, entered.Entered)
	default:
		printLine("%s has entered %s %s.", name, kind, entered.Entered)
	}
	return nil
}

func exitCommand(kind epoch.Kind) command {
	return command{
		name:    string(kind) + " exit",
		summary: fmt.Sprintf("Take a caller out of its %s", kind),
		example: fmt.Sprintf("tollgate %s exit --principal ci", kind),
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			return onPointer(flags, func(w *spanWork) error {
				exited, err := w.ledger.Exit(w.ctx, kind, w.by)
				switch {
				case err != nil:
					return err
				case w.json:
					printJSON(exited)
				case exited.Exited == nil:
					printLine("%s was in no %s.", w.by.Principal, kind)
				default:
					printLine("%s has left %s %s.", w.by.Principal, kind, *exited.Exited)
				}
				return nil
			})
		},
	}
}
