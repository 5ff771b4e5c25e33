package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var (
	approveCommand = command{
		name:     "approve",
		operands: "ID",
		summary:  "Let a waiting call run, once",
		example:  `tollgate approve k3v9 --reason "checked the diff"`,
		setup:    decide("approve", "why, as `TEXT` for the audit log", (*ledger.Ledger).Approve),
	}
	rejectCommand = command{
		name:     "reject",
		operands: "ID",
		summary:  "Refuse a waiting call",
		example:  `tollgate reject k3v9 --reason "write to a new file"`,
		setup:    decide("reject", "why, as `TEXT` for the agent and the audit log", (*ledger.Ledger).Reject),
	}
)

type vote func(l *ledger.Ledger, ctx context.Context, id string, who review.Reviewer, reason string) (review.Request, error)

func decide(verb, reasonHelp string, cast vote) func(*pflag.FlagSet) func(*invocation) error {
	return func(flags *pflag.FlagSet) func(*invocation) error {
		reason := flags.String("reason", "", reasonHelp)
		return func(inv *invocation) error {
			return inv.asReviewer(func(l *ledger.Ledger, who review.Reviewer) error {
				request, err := l.Request(inv.ctx, inv.args[0])
				if err == nil && who.Owner {
					err = confirm(verb, request)
				}
				if err == nil {
					request, err = cast(l, inv.ctx, request.ID, who, *reason) // the whole id: a prefix could have come to mean another
				}
				if err == nil {
					printDecided(inv, request)
				}
				return err
			})
		}
	}
}

func printDecided(inv *invocation, r review.Request) {
	switch {
	case inv.json:
		printJSON(r)
	case r.State == review.Approved:
		printLine("Approved %s. The call runs once, if the agent is waiting or repeats it within %s.", r.ID, until(r.Expires))
	case r.State == review.Rejected:
		printLine("Rejected %s.", r.ID)
	default:
		printLine("Your approval of %s is recorded. It is still pending:", r.ID)
		for _, demand := range r.Unmet() {
			printLine("  rule %q needs %s", demand.Rule, approvers(demand.Approvers, demand.Roles))
		}
	}
}
