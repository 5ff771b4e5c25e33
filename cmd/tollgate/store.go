package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/stored"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

var (
	storeBackupCommand = command{
		name: "store backup", operands: "FILE",
		summary: "Copy the store to a new file, while gateways run",
		example: "tollgate store backup monday.db",
		setup:   plain(auditor(backUp)),
	}
	storeRestoreCommand = command{
		name: "store restore", operands: "FILE",
		summary: "Put a backup in the store, and void its open requests and grants",
		example: "tollgate store restore monday.db --replace before-restore.db",
		setup: filling("Restored", func(inv *invocation, s config.Storage, aside string) (ledger.Transfer, error) {
			return ledger.Restore(inv.ctx, s, inv.args[0], aside)
		}),
	}
	storeMoveCommand = command{
		name:    "store move",
		summary: "Move the store from SQLite to the config's PostgreSQL",
		example: "tollgate store move",
		setup: filling("Moved", func(inv *invocation, s config.Storage, aside string) (ledger.Transfer, error) {
			return ledger.Move(inv.ctx, s, aside)
		}),
	}
)

func backUp(inv *invocation, l *ledger.Ledger) error {
	report, err := l.Backup(inv.ctx, inv.args[0])
	if err != nil {
		return err
	}
	inv.print(ledger.Transfer{Log: report}, "Wrote %s. It is of no use without the key, which is not in it: keep a copy of that somewhere else.", inv.args[0])
	return tellLog(inv, report)
}

// filling is the setup of a command that puts other contents in the store.
func filling(done string, fill func(inv *invocation, s config.Storage, aside string) (ledger.Transfer, error)) func(*pflag.FlagSet) func(*invocation) error {
	return func(flags *pflag.FlagSet) func(*invocation) error {
		aside := flags.String("replace", "", "replace a store that is in use, after saving it in the new file `ASIDE`")
		return func(inv *invocation) error {
			cfg, err := inv.config()
			if err != nil {
				return err
			}
			result, err := fill(inv, cfg.Storage, *aside)
			switch {
			case err != nil:
				return err
			case inv.json:
				printJSON(result)
			case result.Voided != ledger.Voided{}:
				printLine("%s the store, and ended %s and %s.", done, count(result.Voided.Requests, "open request"), count(result.Voided.Grants, "grant"))
			default:
				printLine("%s the store.", done)
			}
			if _, err := loader.WithStored(inv.ctx, cfg); errors.Is(err, stored.ErrDamaged) {
				fmt.Fprintln(os.Stderr, "tollgate: every call is denied for now:", terminal.Escape(err.Error()))
			}
			return tellLog(inv, result.Log)
		}
	}
}

func tellLog(inv *invocation, report audit.Report) error {
	switch {
	case inv.json:
	case report.Valid:
		printLine("Its log verifies, with %s.", count(report.Events, "event"))
	default:
		printLine("Its log does not verify: %s", report.Fault.Reason)
	}
	if !report.Valid {
		return errReported
	}
	return nil
}
