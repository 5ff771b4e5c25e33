package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var policyCommands = []*command{
	&policyProposeCommand, &policySupersedeCommand, &policyRetireCommand, &policyRatifyCommand, &policyRejectCommand, &policyWithdrawCommand,
	&policyListCommand, &policyShowCommand, &policyHistoryCommand,
	&policyEvaluateCommand, &policyEvaluateChangeCommand, &policyCheckTokensCommand, &policyRecoverCommand,
}

var (
	policyListCommand = command{
		name:     "policy list",
		operands: "[PREFIX]",
		summary:  "List the stored policies",
		example:  "tollgate policy list billing/ --status proposed",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			status := flags.String("status", "active", "only those with this `STATUS`: active, proposed, or all that are current")
			return reviewing(func(inv *invocation) error {
				versions, err := list(inv, func(client *console.Client) ([]stored.Version, error) {
					return client.Policies(inv.ctx, govern.Filter{Prefix: strings.Join(inv.args, ""), Status: *status})
				})
				if err == nil && len(versions) == 0 && !inv.json && *status == "active" {
					printLine("No stored policy matches. To see proposals too, add --status all.")
					return nil
				}
				return printVersions(inv, versions, err)
			})(flags)
		},
	}
	policyHistoryCommand = command{
		name:     "policy history",
		operands: "PATH",
		summary:  "List every version of a stored policy",
		example:  "tollgate policy history billing/refunds",
		setup: withClient(func(inv *invocation, client *console.Client, _ review.Reviewer) error {
			versions, err := client.PolicyHistory(inv.ctx, inv.args[0])
			return printVersions(inv, versions, err)
		}),
	}
	policyShowCommand = command{
		name:     "policy show",
		operands: "PATH[@VERSION]",
		summary:  "Show a stored policy, or a proposal with its diff and replay",
		example:  "tollgate policy show billing/refunds@2",
		setup:    withClient(showPolicy),
	}
)

func printVersions(inv *invocation, versions []stored.Version, err error) error {
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(versions)
		return nil
	case len(versions) == 0:
		printLine("No stored policy matches.")
	}
	width := 0
	for _, v := range versions {
		width = max(width, len(v.Name))
	}
	for _, v := range versions {
		printLine("%s", strings.TrimSpace(fmt.Sprintf("%-*s  %-10s  %-8s  by %s  %s", width, v.Name, v.State, cmp.Or(v.Severity, "-"), v.ProposedBy, v.Description)))
	}
	return nil
}

// A dossier is all that is shown of a version.
type dossier struct {
	govern.Shown
	// Replay or NoReplay is set for a proposal.
	Replay   *govern.Replay `json:"replay,omitzero"`
	NoReplay string         `json:"no_replay,omitzero"`
}

func readDossier(inv *invocation, client *console.Client, name string) (d dossier, err error) {
	if d.Shown, err = client.Policy(inv.ctx, name); err != nil || d.State != stored.Proposed {
		return d, err
	}
	if replayed, err := client.ReplayPolicy(inv.ctx, d.Name, time.Time{}, 20); err != nil {
		d.NoReplay = err.Error()
	} else {
		d.Replay = &replayed
	}
	return d, nil
}

func showPolicy(inv *invocation, client *console.Client, _ review.Reviewer) error {
	d, err := readDossier(inv, client, inv.args[0])
	if err != nil {
		return err
	}
	return inv.report(d, true, func() { d.show(os.Stdout) })
}

func (d dossier) show(out io.Writer) {
	row := func(label, format string, args ...any) {
		writeLine(out, "  %-11s %s", label, fmt.Sprintf(format, args...))
	}
	moment := func(t time.Time) string { return t.Format(time.RFC3339) }
	vote := func(label string, v review.Vote) {
		row(label, "%s", strings.TrimSuffix(fmt.Sprintf("by %s at %s: %s", v.Name, moment(v.Time), v.Reason), ": "))
	}
	fmt.Fprintf(out, "%s, %s\n", terminal.Escape(d.Name), terminal.Escape(string(d.State)))
	row("proposed", "by %s at %s", d.ProposedBy, moment(d.ProposedAt))
	if d.Retires {
		row("retires", "%s", d.Supersedes)
	} else if d.Supersedes != "" {
		row("supersedes", "%s", d.Supersedes)
	}
	for _, v := range d.Ratifications {
		vote("ratified", v)
	}
	if d.Closing != nil {
		vote(string(d.State), *d.Closing)
	}
	if !d.ActiveFrom.IsZero() {
		row("active from", "%s", moment(d.ActiveFrom))
	}
	if !d.ExpiresAt.IsZero() {
		row("expires", "%s", moment(d.ExpiresAt))
	}
	for _, m := range d.Modules {
		row("module", "%s, SHA-256 %s", m.Name, m.SHA256)
	}
	for _, need := range d.Needs {
		row("needs", "%s", describeNeed(need))
	}
	row("digest", "%s", d.Digest)
	text := d.Text
	if d.State == stored.Proposed {
		text = d.Diff
	}
	fmt.Fprintln(out)
	for line := range strings.Lines(text) {
		fmt.Fprintf(out, "  %s\n", terminal.Escape(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
	}
	switch {
	case d.NoReplay != "":
		fmt.Fprintf(out, "\nThere is no replay: %s\n", terminal.Escape(d.NoReplay))
	case d.Replay == nil:
	case !d.Replay.Recording:
		fmt.Fprintln(out, "\nThere is no replay, since calls are not recorded: add keep = \"72h\" under [replay] in the config.")
	default:
		fmt.Fprintln(out)
		printReplay(out, d.Replay.Report)
	}
}

func describeNeed(d review.Demand) string {
	text := approvers(d.Approvers, d.Roles)
	if d.Passkey {
		text += ", with a passkey"
	}
	if d.Self {
		return fmt.Sprintf("%s, as the rule %q does that it replaces", text, d.Rule)
	}
	return text + ", other than its proposer"
}
