package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/ledger"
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

var epochExportCommand = command{
	name:     "epoch export",
	operands: "ID",
	summary:  "Print an epoch's events as one bundle that `audit check` can prove",
	example:  "tollgate epoch export release-2.0 > release-2.0.bundle",
	setup:    plain(auditor(exportEpoch)),
}

func exportEpoch(inv *invocation, l *ledger.Ledger) error {
	s, err := l.Span(inv.ctx, epoch.Epoch, inv.args[0])
	if err != nil {
		return err
	}
	whole, err := l.HasStartOf(inv.ctx, s)
	if err != nil {
		return err
	}
	if !whole {
		fmt.Fprintf(os.Stderr, "tollgate: the first events of epoch %s have been pruned, so the bundle has only its later ones\n", s.ID)
	}
	if s.State == epoch.Active {
		fmt.Fprintf(os.Stderr, "tollgate: epoch %s is not sealed, so the bundle has only its events so far\n", s.ID)
	}
	return writeBundle(inv, l, audit.Filter{Epoch: s.ID})
}
