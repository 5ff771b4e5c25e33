package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var pendingCommand = command{
	name:    "pending",
	summary: "Show the calls that wait for a person, in full, and list the proposed policies",
	example: "tollgate pending",
	setup:   reviewing(pending),
}

func pending(inv *invocation) error {
	var proposals []stored.Version
	var unlisted error // which must not hide the calls
	requests, err := list(inv, func(client *console.Client) (whole []review.Request, err error) {
		if !inv.json {
			proposals, unlisted = client.Policies(inv.ctx, govern.Filter{Status: string(stored.Proposed)})
		}
		waiting, err := client.Pending(inv.ctx)
		for _, r := range waiting {
			switch r, err := client.Request(inv.ctx, r.ID); {
			case err == nil && r.State == review.Pending:
				whole = append(whole, r)
			case err != nil && !refusedAs(err, "integrity_failed"):
				return nil, err
			}
		}
		return whole, err
	})
	if err != nil {
		return err
	}
	if inv.json {
		printJSON(requests)
		return nil
	}
	for _, request := range requests {
		showRequest(os.Stdout, request)
		printLine("")
	}
	if len(requests) == 0 {
		printLine("No call is waiting.")
	} else {
		printLine("%s waiting. Use `tollgate approve ID` or `tollgate reject ID`.", count(len(requests), "call"))
	}
	if unlisted != nil {
		printLine("Proposals cannot be listed: %v", unlisted)
	} else if len(proposals) > 0 {
		printLine("%s waiting. Use `tollgate policy ratify PATH` or `tollgate policy reject PATH`.", count(len(proposals), "policy proposal"))
		return printVersions(inv, proposals, nil)
	}
	return nil
}

// showRequest writes all of a request: nothing is shortened, and nothing in it can hide.
func showRequest(out io.Writer, r review.Request) {
	row := func(label, format string, args ...any) { showRow(out, label, format, args...) }
	row("request", "%s, %s, expires in %s", r.ID, r.State, until(r.Expires))
	row("call", "%s on %s", r.Tool, r.Server)
	row("from", "%s, in a client that calls itself %q", r.Principal, r.Client)
	if r.Risk != nil {
		row("risk", "%s", r.Risk)
	}
	guidanceRows(r.Guidance, func(label, text string) { row(label, "%s", text) })
	if !r.RanAt.IsZero() {
		row("repeat", "an identical call ran %s ago", max(0, time.Since(r.RanAt).Round(time.Second)))
	}
	for _, demand := range r.Demands {
		row("rule", "%q needs %s: %s", demand.Rule, approvers(demand.Approvers, demand.Roles), demand.Reason)
		for line := range strings.Lines(demand.Detail) {
			row("", "%s", strings.TrimSuffix(line, "\n"))
		}
		if demand.NeedsReason {
			row("", "a decision needs a reason")
		}
		if demand.Passkey {
			row("", "an approval needs a passkey: use `tollgate console`")
		}
		if demand.Grant != nil && r.Grantable() {
			row("grant", "with --grant, this rule lets %s call %s for %s, %s", r.Principal, r.Tool, demand.Grant.For, sameOf(demand.Grant))
		}
	}
	for _, approval := range r.Approvals {
		row("approved", "by %s: %q", approval.Name, approval.Reason)
	}
	rows := func(label, text string) {
		for line := range strings.SplitSeq(text, "\n") {
			row(label, "%s", line)
			label = ""
		}
	}
	rows("arguments", layOut(r.Arguments))
	if r.Preview != nil {
		rows("preview", previewText(r.Preview))
	}
	showAnalysis(out, r.Analysis)
}

func showRow(out io.Writer, label, format string, args ...any) {
	fmt.Fprintf(out, "%-10s %s\n", label, terminal.Escape(fmt.Sprintf(format, args...)))
}

func sameOf(terms *review.GrantTerms) string {
	if len(terms.Same) == 0 {
		return "with any arguments"
	}
	return "with the same " + strings.Join(terms.Same, ", ") + " and any other arguments"
}

// previewText returns a result that is one block of text and nothing else, such as a diff, as that text, and any other as JSON.
func previewText(result jsontext.Value) string {
	var plain struct {
		Content [1]struct {
			Type string `json:"type"`
			Text string `json:"text"`
		} `json:"content"`
	}
	if json.Unmarshal(result, &plain, json.RejectUnknownMembers(true)) != nil || plain.Content[0].Type != "text" {
		return layOut(result)
	}
	return strings.TrimSuffix(plain.Content[0].Text, "\n")
}

// layOut indents JSON and keeps each string and number as it was written.
func layOut(arguments jsontext.Value) string {
	indented := arguments.Clone()
	if indented.Indent(jsontext.WithIndent("  ")) != nil {
		return string(arguments) // a request that is over has none
	}
	return string(indented)
}

func until(t time.Time) time.Duration { return max(0, time.Until(t).Round(time.Second)) }
