package main

import (
	"github.com/spf13/pflag"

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
			branch := flags.String("branch", "", "the `NAME` of the branch that the agent works on")
			return onSpans(func(w *spanWork) error {
				return w.print(w.ledger.CreateSpan(w.ctx, epoch.Span{Kind: epoch.Session, Words: epoch.Words{AgentID: w.args[0], WorkingBranch: *branch}}, w.by))
			})
		},
	}
	sessionListCommand = command{
		name:     "session list",
		operands: "[AGENT]",
		summary:  "List the sessions, and who is in each",
		example:  "tollgate session list planner",
		setup:    plain(onSpans(func(w *spanWork) error { return w.list(epoch.Session, append(w.args, "")[0]) })),
	}
	sessionEnterCommand = enterCommand(epoch.Session, exampleSession)
	sessionExitCommand  = exitCommand(epoch.Session)
	sessionEndCommand   = command{
		name:     "session end",
		operands: "ID",
		summary:  "End a session for good",
		example:  "tollgate session end " + exampleSession + " --abandoned",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			abandoned := flags.Bool("abandoned", false, "its work was given up, and not completed")
			summary := flags.String("summary", "", "what came of it, as `TEXT`")
			return onSpans(func(w *spanWork) error {
				if *abandoned {
					return w.advance(epoch.Session, epoch.Abandoned, *summary)
				}
				return w.advance(epoch.Session, epoch.Completed, *summary)
			})
		},
	}
)
