package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

const policyReason = "why, as `TEXT` for the history and the audit log"

var (
	policyRatifyCommand = command{
		name:     "policy ratify",
		operands: "PATH[@VERSION]",
		summary:  "Read another's proposal, and put it in force",
		example:  `tollgate policy ratify billing/refunds --reason "agreed with finance"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			digest := flags.String("digest", "", "in place of a confirmation, the `DIGEST` of the proposal that you have read")
			return deciding(policyReason, func(inv *invocation, reason string) error {
				return inv.asReviewer(func(client *console.Client, who review.Reviewer) error {
					return ratify(inv, client, who, govern.Decision{Policy: inv.args[0], Digest: *digest, Reason: reason})
				})
			})(flags)
		},
	}
	policyRejectCommand = command{
		name:     "policy reject",
		operands: "PATH[@VERSION]",
		summary:  "Refuse a proposal",
		example:  `tollgate policy reject billing/refunds --reason "the limit is too high"`,
		setup:    endingProposal("reject"),
	}
	policyWithdrawCommand = command{
		name:     "policy withdraw",
		operands: "PATH[@VERSION]",
		summary:  "Take back a proposal of your own",
		example:  "tollgate policy withdraw billing/refunds",
		setup:    endingProposal("withdraw"),
	}
	policyRecoverCommand = command{
		name:    "policy recover",
		summary: "Accept what is left of stored policies that were damaged or restored",
		example: `tollgate policy recover --reason "restored last night's backup"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			reason := flags.String("reason", "", "why, as `TEXT` for the audit log; without it, only show what is left")
			return func(inv *invocation) error { return recoverPolicies(inv, *reason) }
		},
	}
)

func ratify(inv *invocation, client *console.Client, who review.Reviewer, decision govern.Decision) error {
	if !strings.Contains(decision.Policy, "@") {
		history, err := client.PolicyHistory(inv.ctx, decision.Policy)
		if err != nil || len(history) == 0 {
			return cmp.Or(err, stored.ErrNotFound)
		}
		decision.Policy = history[len(history)-1].Name
	}
	if decision.Digest == "" || who.Owner {
		d, err := readDossier(inv, client, decision.Policy)
		switch {
		case err != nil:
			return err
		case d.State != stored.Proposed:
			return fmt.Errorf("%s is %s, and no longer a proposal", d.Name, d.State)
		case !who.Owner && !term.IsTerminal(int(os.Stdin.Fd())):
			d.show(os.Stderr)
			return fmt.Errorf("nothing is ratified yet: once you have read this, run the command again with --digest %.*s", govern.MinDigest, d.Digest)
		}
		if err := consent("ratify", d.Name, d.Name, d.show); err != nil {
			return err
		}
		decision.Digest = cmp.Or(decision.Digest, d.Digest)
	}
	return decidePolicy(inv, client, "ratify", decision)
}

func endingProposal(verb string) func(*pflag.FlagSet) func(*invocation) error {
	return deciding(policyReason, func(inv *invocation, reason string) error {
		return inv.asReviewer(func(client *console.Client, who review.Reviewer) error {
			if who.Owner {
				if err := consent(verb, "the proposal "+inv.args[0], "the proposal", func(io.Writer) {}); err != nil {
					return err
				}
			}
			return decidePolicy(inv, client, verb, govern.Decision{Policy: inv.args[0], Reason: reason})
		})
	})
}

func decidePolicy(inv *invocation, client *console.Client, verb string, decision govern.Decision) error {
	v, err := client.DecidePolicy(inv.ctx, verb, decision)
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(v)
	case v.State == stored.Proposed:
		printLine("Your ratification of %s is recorded. It is still a proposal:", v.Name)
		for _, need := range v.Needs {
			printLine("  it needs %s", describeNeed(need))
		}
	case v.State == stored.Retired:
		printLine("%s is retired.", v.Supersedes)
	default:
		printLine("%s is %s.", v.Name, v.State)
	}
	return nil
}

func recoverPolicies(inv *invocation, reason string) error {
	cfg, _, who, err := inv.identify()
	if err != nil {
		return err
	}
	return inv.withLedger(cfg, func(l *ledger.Ledger) error {
		desk := govern.Desk{Ledger: l, Config: cfg}
		left, err := desk.Salvage(inv.ctx)
		if err != nil {
			return err
		}
		show := func(out io.Writer) {
			for _, line := range []string{left.Cause, "kept: " + cmp.Or(strings.Join(left.Kept, ", "), "none"), "known to be lost: " + cmp.Or(strings.Join(left.Lost, ", "), "none")} {
				fmt.Fprintln(out, terminal.Escape(line))
			}
		}
		switch {
		case inv.json:
			printJSON(left)
		case !who.Owner || reason == "":
			show(os.Stdout)
		}
		if reason == "" {
			return fmt.Errorf("nothing was changed: to go on with only those that are kept, run this again with --reason")
		}
		if who.Owner {
			err = consent("recover", "the stored policies", "each policy", show)
		}
		if err == nil {
			err = desk.Recover(inv.ctx, who, left, reason)
		}
		if err == nil && !inv.json {
			printLine("Recovered. Calls are judged again; propose anew what is missing.")
		}
		return err
	})
}
