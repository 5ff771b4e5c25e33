package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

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

// showAnalysis writes each note on a line of its own, so that none can pass for a part of the request.
func showAnalysis(out io.Writer, a *review.Analysis) {
	switch {
	case a == nil:
		return
	case a.Source == review.FromModel:
		showRow(out, "analyst", "advice from the model %s, which is not trusted", a.Model)
	case a.Source == review.FromFallback:
		showRow(out, "analyst", "rule-based advice, since the model %s failed: %s", a.Model, a.Error)
	default:
		showRow(out, "analyst", "rule-based advice, from no model")
	}
	for _, part := range []struct {
		label string
		notes []string
	}{{"summary", []string{a.Summary}}, {"possibly", a.Hypotheses}, {"ask", a.Questions}, {"not known", a.Uncertainty}} {
		for _, note := range part.notes {
			showRow(out, "", "%s: %s", part.label, note)
		}
	}
}
