package main

import (
	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/epoch"
)

var (
	epochCreateCommand = command{
		name:     "epoch create",
		operands: "ID",
		summary:  "Create an epoch: a span of work that can be sealed and proved",
		example:  `tollgate epoch create release-2.0 --description "Ship 2.0"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			s := &console.SpanChange{Kind: epoch.Epoch}
			flags.StringVar(&s.Description, "description", "", "what it is for, as `TEXT`")
			flags.StringArrayVar(&s.RootIntents, "intent", nil, "one of its root intents, as `TEXT`; may be repeated")
			return changeSpan(flags, s, &s.ID, putSpan)
		},
	}
	epochListCommand = command{
		name:    "epoch list",
		summary: "List the epochs, and who is in each",
		example: "tollgate epoch list",
		setup:   reviewing(func(inv *invocation) error { return listSpans(inv, epoch.Epoch) }),
	}
	epochEnterCommand = enterCommand(epoch.Epoch, "release-2.0")
	epochExitCommand  = exitCommand(epoch.Epoch)
	epochSealCommand  = command{
		name:     "epoch seal",
		operands: "ID",
		summary:  "Close an epoch for good, and sign a checkpoint",
		example:  `tollgate epoch seal release-2.0 --summary "Shipped"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			s := &console.SpanChange{Kind: epoch.Epoch, State: epoch.Sealed}
			flags.StringVar(&s.Summary, "summary", "", "what came of it, as `TEXT`")
			return changeSpan(flags, s, &s.ID, putSpan)
		},
	}
	epochArchiveCommand = command{
		name:     "epoch archive",
		operands: "ID",
		summary:  "Archive a sealed epoch",
		example:  "tollgate epoch archive release-2.0",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			s := &console.SpanChange{Kind: epoch.Epoch, State: epoch.Archived}
			return changeSpan(flags, s, &s.ID, putSpan)
		},
	}
)
