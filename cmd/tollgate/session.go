package main

import (
	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/epoch"
)

const exampleSession = "4fq2m8x0c6t1h9zb"

var (
	sessionCreateCommand = command{
		name:     "session create",
		operands: "AGENT",
		summary:  "Create a session for an agent's work, and print its id",
		example:  "tollgate session create planner --branch main",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			s := &console.SpanChange{Kind: epoch.Session}
			flags.StringVar(&s.WorkingBranch, "branch", "", "the `NAME` of the branch that the agent works on")
			return changeSpan(flags, s, &s.AgentID, putSpan)
		},
	}
	sessionListCommand = command{
		name:     "session list",
		operands: "[AGENT]",
		summary:  "List the sessions, and who is in each",
		example:  "tollgate session list planner",
		setup:    reviewing(func(inv *invocation) error { return listSpans(inv, epoch.Session) }),
	}
	sessionEnterCommand = enterCommand(epoch.Session, exampleSession)
	sessionExitCommand  = exitCommand(epoch.Session)
	sessionEndCommand   = command{
		name:     "session end",
		operands: "ID",
		summary:  "End a session for good",
		example:  "tollgate session end " + exampleSession + " --abandoned",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			s := &console.SpanChange{Kind: epoch.Session, State: epoch.Completed}
			abandoned := flags.Bool("abandoned", false, "its work was given up, and not completed")
			flags.StringVar(&s.Summary, "summary", "", "what came of it, as `TEXT`")
			return changeSpan(flags, s, &s.ID, func(inv *invocation, client *console.Client, s console.SpanChange) error {
				if *abandoned {
					s.State = epoch.Abandoned
				}
				return putSpan(inv, client, s)
			})
		},
	}
)
