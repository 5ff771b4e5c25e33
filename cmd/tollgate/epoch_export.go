package main

import (
	"fmt"
	"os"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/ledger"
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
