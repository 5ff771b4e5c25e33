package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/ledger"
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
			return deciding(policyReason, func(d decision) error {
				return ratify(d, govern.Decision{Policy: d.args[0], Digest: *digest, Reason: d.reason})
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

func ratify(d decision, word govern.Decision) error {
	if !strings.Contains(word.Policy, "@") {
		history, err := d.client.PolicyHistory(d.ctx, word.Policy)
		if err != nil || len(history) == 0 {
			return cmp.Or(err, stored.ErrNotFound)
		}
		word.Policy = history[len(history)-1].Name
	}
	if word.Digest == "" || d.who.Owner {
		read, err := readDossier(d.invocation, d.client, word.Policy)
		switch {
		case err != nil:
			return err
		case read.State != stored.Proposed:
			return fmt.Errorf("%s is %s, and no longer a proposal: `tollgate policy list --status proposed` shows those that wait", read.Name, read.State)
		case read.ProposedByThem(d.who) && d.who.Owner:
			return errors.New("nobody may ratify their own proposal: add a second person with `tollgate token reviewer NAME`")
		case read.ProposedByThem(d.who):
			return errors.New("nobody may ratify their own proposal: ask another reviewer")
		case !d.who.Owner && !isTerminal(os.Stdin):
			read.show(os.Stderr)
			return fmt.Errorf("nothing is ratified yet: once you have read this, run the command again with --digest %.*s", govern.MinDigest, read.Digest)
		}
		if err := d.consent("ratify", read.Name, read.Name, read.show); err != nil {
			return err
		}
		word.Digest = cmp.Or(word.Digest, read.Digest)
	}
	return decidePolicy(d, "ratify", word)
}

func endingProposal(verb string) func(*pflag.FlagSet) func(*invocation) error {
	return deciding(policyReason, func(d decision) error {
		if err := d.ownersConsent(d.who, verb, "the proposal "+d.args[0], "the proposal", nil); err != nil {
			return err
		}
		return decidePolicy(d, verb, govern.Decision{Policy: d.args[0], Reason: d.reason})
	})
}

func decidePolicy(d decision, verb string, word govern.Decision) error {
	v, err := d.client.DecidePolicy(d.ctx, verb, word)
	switch {
	case err != nil:
		return err
	case d.json:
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
		if err := inv.ownersConsent(who, "recover", "the stored policies", "each policy", show); err != nil {
			return err
		}
		if err = desk.Recover(inv.ctx, who, left, reason); err == nil && !inv.json {
			printLine("Recovered. Calls are judged again; propose anew what is missing.")
		}
		return err
	})
}
