package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/internal/progress"
)

var (
	auditReceiptCommand = command{
		name:     "audit receipt",
		operands: "ID",
		summary:  "Write the proof that one call was decided, approved and run",
		example:  "tollgate audit receipt 7f3a9c0e12b45d68 > receipt.json",
		setup: plain(auditor(func(inv *invocation, l *ledger.Ledger) error {
			return l.Receipt(inv.ctx, os.Stdout, inv.args[0])
		})),
	}
	auditCheckCommand = command{
		name:     "audit check",
		operands: "FILE",
		summary:  "Check a receipt or a bundle with the public key alone",
		example:  "tollgate audit check receipt.json --key tollgate.pub",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			key := flags.String("key", "", "what \"tollgate audit key\" prints, or a `FILE` with that")
			return func(inv *invocation) error { return checkBundle(inv, *key) }
		},
	}
)

func publicKeys(given string) (trusted []audit.PublicKey, err error) {
	text := given
	switch {
	case given == "":
		return nil, usagef("name the public key with --key: whoever runs the gateway gets it from `tollgate audit key`")
	case !audit.IsPublicKey(given):
		if text, err = readSmall(given); err != nil {
			return nil, err
		}
	}
	if trusted, err = audit.ParsePublicKeys(text); err != nil {
		return nil, usagef("--key: %w", err)
	}
	return trusted, nil
}

func checkBundle(inv *invocation, key string) error {
	trusted, err := publicKeys(key)
	if err != nil {
		return err
	}
	var in io.Reader = os.Stdin
	if inv.args[0] != "-" {
		file, err := os.Open(inv.args[0])
		if err != nil {
			return usageError{err}
		}
		defer file.Close()
		in = file
	}
	checking := progress.Begin("checking the proof")
	proof, err := audit.CheckBundle(in, trusted, nil)
	checking.End()
	switch {
	case inv.json && err != nil:
		printJSON(map[string]any{"valid": false, "reason": err.Error()})
		return errReported
	case err != nil:
		return fmt.Errorf("%s proves nothing: %w", inv.args[0], err)
	case inv.json:
		printJSON(struct {
			Valid bool `json:"valid"`
			audit.Proof
		}{true, proof})
	default:
		printProof(proof)
	}
	return nil
}

func printProof(p audit.Proof) {
	printLine("ok: %s of a log of %d, signed at %s by %s", count(p.Events, "event"), p.Size, p.Time.Format(time.RFC3339), p.Key)
	if p.Call == nil {
		printLine("chosen    %s", call.Marshal(p.Filter))
		printLine("%s", p.Unproven)
		return
	}
	printLine("decided  %s", describe(p.Call.Decision))
	for _, e := range p.Call.Approvals {
		printLine("approved %s", describe(e))
	}
	if p.Call.Outcome != nil {
		printLine("outcome  %s", describe(*p.Call.Outcome))
	} else if p.Call.Request != nil {
		printLine("request  %s", describe(*p.Call.Request))
	} else if p.Call.Decision.Verdict == call.Allow.String() {
		printLine("It shows no outcome: the call was still running, or its gateway had died. It may have run.")
	}
	printLine("%s", p.Unproven)
}
