package main

import (
	"context"
	"errors"
	"io"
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
			grant := flags.Bool("grant", false, "also allow calls like it for a while, as far as the rule permits")
			return deciding("why, as `TEXT` for the audit log", func(d decision) error {
				object := "this call"
				if *grant {
					object += ", and those like it"
				}
				return d.onRequest("approve", object, func(ctx context.Context, id, reason string) (review.Request, error) {
					return d.client.Approve(ctx, id, reason, *grant)
				})
			})(flags)
		},
	}
	rejectCommand = command{
		name:     "reject",
		operands: "ID",
		summary:  "Refuse a waiting call",
		example:  `tollgate reject k3v9 --reason "write to a new file"`,
		setup:    deciding("why, as `TEXT` for the agent and the audit log", func(d decision) error { return d.onRequest("reject", "this call", d.client.Reject) }),
	}
	reconcileCommand = command{
		name:     "reconcile",
		operands: "ID executed|failed",
		summary:  "Record what became of a call whose outcome is unknown",
		example:  `tollgate reconcile k3v9 executed --reason "the refund is in the books"`,
		setup: deciding("how you found out, as `TEXT` for the audit log", func(d decision) error {
			outcome := call.Outcome(d.args[1])
			if outcome != call.Executed && outcome != call.Failed {
				return usagef("%q is not an outcome: write executed or failed", outcome)
			}
			return d.onRequest("record", "this call as "+d.args[1], func(ctx context.Context, id, reason string) (review.Request, error) {
				return d.client.Reconcile(ctx, id, outcome, reason)
			})
		}),
	}
)

// onRequest decides the request that the first operand names.
func (d decision) onRequest(verb, object string, cast func(ctx context.Context, id, reason string) (review.Request, error)) error {
	id := d.args[0]
	if d.who.Owner { // nobody else is shown the arguments, which may be large
		request, err := d.client.Request(d.ctx, id)
		if err == nil {
			err = d.consent(verb, object, "request "+request.ID, func(out io.Writer) { showRequest(out, request) })
		}
		if err != nil {
			return err
		}
		id = request.ID // the whole id: a prefix could have come to mean another
	}
	request, err := cast(d.ctx, id, d.reason)
	if err == nil {
		printDecided(d.invocation, request)
	}
	return err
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
