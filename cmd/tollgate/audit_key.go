package main

import "github.com/tollgate-mcp/tollgate/host/ledger"

var (
	auditKeyCommand = command{
		name:    "audit key",
		summary: "Print the public keys that check receipts, the one in force first",
		example: "tollgate audit key > tollgate.pub",
		setup:   plain(auditor(printPublicKeys)),
	}
	auditRotateCommand = command{
		name:    "audit rotate",
		summary: "Put a new secret in force, and print the public keys",
		example: "tollgate audit rotate > tollgate.pub",
		setup: plain(auditor(func(inv *invocation, l *ledger.Ledger) error {
			if err := l.Rotate(inv.ctx); err != nil {
				return err
			}
			return printPublicKeys(inv, l)
		})),
	}
)

func printPublicKeys(inv *invocation, l *ledger.Ledger) error {
	all, err := l.PublicKeys()
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(map[string]any{"keys": all})
	default:
		for _, key := range all {
			printLine("%s", key)
		}
	}
	return nil
}
