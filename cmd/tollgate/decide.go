package main

import (
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var (
	approveCommand = command{
		name:     "approve",
		operands: "ID",
		summary:  "Let a waiting call run, once",
		example:  `tollgate approve k3v9 --reason "checked the diff"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			reason := flags.String("reason", "", "why, as `TEXT` for the audit log")
			grant := flags.Bool("grant", false, "also allow calls like it for a while, as far as the rule permits")
			return reviewing(func(inv *invocation) error {
				object := "this call"
				if *grant {
					object += ", and those like it"
				}
				return decide(inv, "approve", object, func(client *console.Client, id string) (review.Request, error) {
					return client.Approve(inv.ctx, id, *reason, *grant)
				})
			})(flags)
		},
	}
	rejectCommand = command{
		name:     "reject",
		operands: "ID",
		summary:  "Refuse a waiting call",
		example:  `tollgate reject k3v9 --reason "write to a new file"`,
		setup: deciding("why, as `TEXT` for the agent and the audit log", func(inv *invocation, reason string) error {
			return decide(inv, "reject", "this call", func(client *console.Client, id string) (review.Request, error) {
				return client.Reject(inv.ctx, id, reason)
			})
		}),
	}
	reconcileCommand = command{
		name:     "reconcile",
		operands: "ID executed|failed",
		summary:  "Record what became of a call whose outcome is unknown",
		example:  `tollgate reconcile k3v9 executed --reason "the refund is in the books"`,
		setup: deciding("how you found out, as `TEXT` for the audit log", func(inv *invocation, reason string) error {
			outcome := call.Outcome(inv.args[1])
			if outcome != call.Executed && outcome != call.Failed {
				return usagef("%q is not an outcome: write executed or failed", outcome)
			}
			return decide(inv, "record", "this call as "+inv.args[1], func(client *console.Client, id string) (review.Request, error) {
				return client.Reconcile(inv.ctx, id, outcome, reason)
			})
		}),
	}
)

func decide(inv *invocation, verb, object string, cast func(client *console.Client, id string) (review.Request, error)) error {
	return inv.asReviewer(func(client *console.Client, who review.Reviewer) error {
		request, err := client.Request(inv.ctx, inv.args[0])
		if err == nil && who.Owner {
			err = confirm(verb, object, request)
		}
		if err == nil {
			request, err = cast(client, request.ID) // the whole id: a prefix could have come to mean another
		}
		if err == nil {
			printDecided(inv, request)
		}
		return err
	})
}

func refusedAs(err error, code string) bool {
	refusal, ok := errors.AsType[*console.Error](err)
	return ok && refusal.Code == code
}

func printDecided(inv *invocation, r review.Request) {
	switch {
	case inv.json:
		printJSON(r)
	case r.State == review.Approved:
		printLine("Approved %s. The call runs once, if the agent is waiting or repeats it within %s.", r.ID, until(r.Expires))
		if !slices.ContainsFunc(r.Approvals, func(v review.Vote) bool { return !v.Grant }) {
			printLine("Calls like it are allowed for a while: see `tollgate grants`.")
		}
	case r.State == review.Rejected:
		printLine("Rejected %s.", r.ID)
	case r.State == review.Revoked:
		printLine("Revoked the approval of %s. The call did not run.", r.ID)
	case r.State == review.Reconciled:
		printLine("Reconciled %s.", r.ID)
	default:
		printLine("Your approval of %s is recorded. It is still pending:", r.ID)
		for _, demand := range r.Unmet() {
			printLine("  rule %q needs %s", demand.Rule, approvers(demand.Approvers, demand.Roles))
		}
	}
}
