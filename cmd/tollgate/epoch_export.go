package main

import (
	"fmt"
	"io"
	"os"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var epochExportCommand = command{
	name:     "epoch export",
	operands: "ID",
	summary:  "Print an epoch's events as one bundle that `audit check` can prove",
	example:  "tollgate epoch export release-2.0 > release-2.0.bundle",
	setup:    withClient(exportEpoch),
}

func exportEpoch(inv *invocation, client *console.Client, _ review.Reviewer) error {
	id := inv.args[0]
	extent, err := client.EpochExtent(inv.ctx, id)
	if err != nil {
		return err
	}
	if extent.Pruned {
		fmt.Fprintf(os.Stderr, "tollgate: the first events of epoch %s have been pruned, so the bundle has only its later ones\n", id)
	}
	if !extent.Sealed {
		fmt.Fprintf(os.Stderr, "tollgate: epoch %s is not sealed, so the bundle has only its events so far\n", id)
	}
	defer printing("writing the bundle").End()
	bundle, err := client.EpochBundle(inv.ctx, id)
	if err != nil {
		return err
	}
	defer bundle.Close()
	if _, err := io.Copy(os.Stdout, bundle); err != nil {
		return fmt.Errorf("the bundle is cut short, so discard it and try again: %w", err)
	}
	return nil
}
