package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var (
	policyEvaluateCommand = command{
		name:     "policy evaluate",
		operands: "SERVER TOOL [JSON]",
		summary:  "Judge a call by the rules in force, or with a proposal",
		example:  `tollgate policy evaluate billing refund '{"amount": 900}' --proposal billing/refunds`,
		setup:    evaluating("evaluate"),
	}
	policyEvaluateChangeCommand = command{
		name:     "policy evaluate-change",
		operands: "SERVER TOOL [JSON]",
		summary:  "Judge a call by the rules that its tokens trigger",
		example:  `tollgate policy evaluate-change graph commit_spec '{"ticket": "T-7"}' --token destructive`,
		setup:    evaluating("evaluate-change"),
	}
	policyCheckTokensCommand = command{
		name:     "policy check-tokens",
		operands: "TOKEN…",
		summary:  "List the active policies that tokens trigger",
		example:  "tollgate policy check-tokens destructive migration",
		setup:    withClient(checkTokens),
	}
)

func evaluating(verb string) func(*pflag.FlagSet) func(*invocation) error {
	return func(flags *pflag.FlagSet) func(*invocation) error {
		var q console.PolicyQuestion
		flags.StringVar(&q.Principal, "principal", call.LocalPrincipal, "call as the principal `NAME`")
		flags.StringArrayVar(&q.Tokens, "token", nil, "tag the call with this `TOKEN`; may be repeated")
		flags.StringVar(&q.Proposal, "proposal", "", "take the proposal at `PATH` as ratified")
		return withClient(func(inv *invocation, client *console.Client, _ review.Reviewer) error {
			arguments, err := readArguments(inv.args[2:])
			if err != nil {
				return err
			}
			q.Server, q.Tool, q.ArgumentsText = inv.args[0], inv.args[1], string(arguments.Raw())
			e, err := client.EvaluatePolicies(inv.ctx, verb, q)
			if err != nil {
				return err
			}
			return inv.report(e, e.Verdict != call.Deny, func() {
				printAccount("", policy.Account{Verdict: e.Verdict, Rule: e.Rule, Code: e.Code, Reason: e.Reason, Review: e.Review, Guidance: e.Guidance})
			})
		})(flags)
	}
}

func checkTokens(inv *invocation, client *console.Client, _ review.Reviewer) error {
	matches, err := client.CheckTokens(inv.ctx, inv.args)
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(matches)
		return nil
	case len(matches) == 0:
		printLine("No active stored policy has one of these triggers.")
	}
	for _, m := range matches {
		printLine("%s (%s) is triggered by %s", m.Policy, m.Severity, strings.Join(m.Triggers, ", "))
		if len(m.Required) > 0 {
			printLine("  and requires %s", strings.Join(m.Required, ", "))
		}
	}
	return nil
}
