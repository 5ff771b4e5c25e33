package main

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

func printAccount(indent string, a policy.Account) {
	printLine("%s%s, by rule %q (%s): %s", indent, a.Verdict, a.Rule, a.Code, a.Reason)
	for _, terms := range a.Review {
		printLine("%s  %q needs %s; an approval lasts %s", indent, terms.Rule, approvers(terms.Approvers, terms.Roles), terms.TTL)
	}
	printGuidance(indent, a)
	for _, vote := range a.Rules {
		printLine("")
		printVote(indent, vote)
	}
}

func approvers(number int, roles []string) string {
	if len(roles) == 0 {
		return count(number, "approver")
	}
	return count(number, "approver") + " with the role " + strings.Join(roles, " and ")
}

func printVote(indent string, vote policy.VoteAccount) {
	mode := ""
	if vote.Monitor {
		mode = " (monitored, not enforced)"
	}
	printLine("%srule %q: %s%s", indent, vote.Rule, vote.Verdict, mode)
	row := func(label, value string) {
		if value != "" {
			printLine("%s  %-10s  %s", indent, label, value)
		}
	}
	row("reason", vote.Reason)
	row("triggered", strings.Join(vote.Triggered, ", "))
	if vote.Limit != "" {
		row("limit", vote.Limit+"; this call adds "+vote.Charge)
	}
	if vote.Fuel > 0 {
		row("fuel", strconv.FormatUint(vote.Fuel, 10))
	}
	for _, read := range vote.Reads {
		row("read", read.Pointer+" = "+cmp.Or(read.Value, "(absent)"))
	}
	for _, fact := range vote.Facts {
		row("asked", fact.Name+" "+fact.Arg+" = "+fact.JSON)
	}
	if vote.Omitted > 0 {
		row("read", "and "+strconv.Itoa(vote.Omitted)+" more")
	}
	for line := range strings.Lines(vote.Log) {
		row("log", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
	row("risk", string(vote.Risk))
	row("fallback", string(vote.Fallback))
	row("tokens", strings.Join(vote.Tokens, ", "))
	row("projection", string(vote.Projection))
}

// guidanceRows gives the label and text of each part that is there.
func guidanceRows(g call.Guidance, row func(label, text string)) {
	if len(g.Tokens) > 0 {
		row("tokens", strings.Join(g.Tokens, ", "))
	}
	if len(g.Uncovered) > 0 {
		row("uncovered", strings.Join(g.Uncovered, ", "))
	}
	if g.Fallback != nil {
		row("fallback", g.Fallback.Kind+": "+g.Fallback.String())
	}
}

func printGuidance(indent string, a policy.Account) {
	row := func(label, text string) { printLine("%s  %-10s  %s", indent, label, text) }
	guidanceRows(a.Guidance, row)
	for _, mark := range a.Gives {
		row("marks", mark.Token+", for "+(time.Duration(mark.Seconds)*time.Second).String())
	}
}
