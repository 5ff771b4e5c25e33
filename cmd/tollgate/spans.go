package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// changeSpan is the setup of a command that sends s, with its operand in the given field.
// It asks the owner for no consent, since none of these commands lets a call run that the rules would not.
func changeSpan(flags *pflag.FlagSet, s *console.SpanChange, operand *string, send func(*invocation, *console.Client, console.SpanChange) error) func(*invocation) error {
	return reviewing(func(inv *invocation) error {
		if operand != nil {
			*operand = inv.args[0]
		}
		if flags.Changed("principal") && s.Principal == "" { // as from an unset variable
			return usagef("--principal is empty: give a name, or leave the flag out")
		}
		inv.create = true // an epoch may begin before the first call
		return inv.asReviewer(func(client *console.Client, _ review.Reviewer) error { return send(inv, client, *s) })
	})(flags)
}

func putSpan(inv *invocation, client *console.Client, change console.SpanChange) error {
	switch s, err := client.PutSpan(inv.ctx, change); {
	case err != nil:
		return err
	case s.State == epoch.Active:
		inv.print(s, "Created %[1]s %[2]s. Use `tollgate %[1]s enter %[2]s`.", change.Kind, s.ID)
	default:
		inv.print(s, "The %s %s is %s.", change.Kind, s.ID, s.State)
	}
	return nil
}

func listSpans(inv *invocation, kind epoch.Kind) error {
	spans, err := list(inv, func(client *console.Client) ([]*epoch.Span, error) {
		return client.Spans(inv.ctx, kind, append(inv.args, "")[0])
	})
	switch {
	case err != nil:
		return err
	case inv.json:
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

const principalUsage = "the caller with this `NAME`"

func enterCommand(kind epoch.Kind, example string) command {
	return command{
		name:     string(kind) + " enter",
		operands: "ID",
		summary:  fmt.Sprintf("Stamp a caller's calls with this %s from now on", kind),
		example:  fmt.Sprintf("tollgate %s enter %s", kind, example),
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			s := &console.SpanChange{Kind: kind}
			flags.StringVar(&s.Principal, "principal", call.LocalPrincipal, principalUsage)
			return changeSpan(flags, s, &s.ID, enterSpan)
		},
	}
}

func enterSpan(inv *invocation, client *console.Client, s console.SpanChange) error {
	entered, err := client.Enter(inv.ctx, s)
	switch refusal, _ := errors.AsType[*console.Error](err); {
	case refusal != nil && refusal.Status == http.StatusBadRequest:
		return usageError{err}
	case err != nil:
		return err
	case inv.json:
		printJSON(entered)
	case entered.Previous != nil:
		printLine("%s has left %s %s, and entered %s.", s.Principal, s.Kind, *entered.Previous, entered.Entered)
	default:
		printLine("%s has entered %s %s.", s.Principal, s.Kind, entered.Entered)
	}
	return nil
}

func exitCommand(kind epoch.Kind) command {
	return command{
		name:    string(kind) + " exit",
		summary: fmt.Sprintf("Take a caller out of its %s", kind),
		example: fmt.Sprintf("tollgate %s exit --principal ci", kind),
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			s := &console.SpanChange{Kind: kind}
			flags.StringVar(&s.Principal, "principal", call.LocalPrincipal, principalUsage)
			return changeSpan(flags, s, nil, exitSpan)
		},
	}
}

func exitSpan(inv *invocation, client *console.Client, s console.SpanChange) error {
	switch exited, err := client.Exit(inv.ctx, s); {
	case err != nil:
		return err
	case inv.json:
		printJSON(exited)
	case exited.Exited == nil:
		printLine("%s was in no %s.", s.Principal, s.Kind)
	default:
		printLine("%s has left %s %s.", s.Principal, s.Kind, *exited.Exited)
	}
	return nil
}
