package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/internal/progress"
)

var (
	auditVerifyCommand = command{
		name:    "audit verify",
		summary: "Check that the audit log has not been tampered with",
		example: "tollgate audit verify --checkpoint monday.checkpoint",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			files := flags.StringArray("checkpoint", nil, "also compare the checkpoints in `FILE`, which was kept elsewhere")
			return auditor(func(inv *invocation, l *ledger.Ledger) error {
				outside, err := readCheckpoints(*files)
				if err != nil {
					return err
				}
				return verify(inv, l, outside...)
			})
		},
	}
	auditCheckpointCommand = command{
		name:    "audit checkpoint",
		summary: "Sign the log as it is now, and print the checkpoint",
		example: "tollgate audit checkpoint > monday.checkpoint",
		setup: plain(auditor(func(inv *invocation, l *ledger.Ledger) error {
			c, err := l.Checkpoint(inv.ctx)
			if err == nil && inv.json {
				printJSON(c)
			} else if err == nil {
				_, err = fmt.Print(c.Note)
			}
			return err
		})),
	}
	auditRestoredCommand = command{
		name:    "audit restored",
		summary: "Record that an older database was put back on purpose",
		example: `tollgate audit restored --reason "the disk failed"`,
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			reason := flags.String("reason", "", "why, as `TEXT` for the log")
			return auditor(func(inv *invocation, l *ledger.Ledger) error {
				if strings.TrimSpace(*reason) == "" || len(*reason) > maxRestoreReason {
					return usagef("say why with --reason, in up to %d bytes: every later verification shows it", maxRestoreReason)
				}
				if err := l.Restored(inv.ctx, *reason); err != nil {
					return err
				}
				return verify(inv, l)
			})
		},
	}
	auditReindexCommand = command{
		name:    "audit reindex",
		summary: "Build the log's index anew, and verify the log",
		example: "tollgate audit reindex",
		setup: plain(auditor(func(inv *invocation, l *ledger.Ledger) error {
			indexing := progress.Begin("indexing the log")
			_, err := l.Reindex(inv.ctx)
			if indexing.End(); err != nil {
				return err
			}
			return verify(inv, l)
		})),
	}
)

const maxRestoreReason = 4096

// readSmall reads a file of keys or checkpoints.
func readSmall(path string) (string, error) {
	const limit = 16 << 20
	file, err := os.Open(path)
	if err != nil {
		return "", usageError{err}
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return "", usageError{err}
	}
	if len(text) > limit {
		return "", usagef("%s is larger than %d MiB: name the right file, or a part of it", path, limit>>20)
	}
	return string(text), nil
}

func readCheckpoints(files []string) (all []string, err error) {
	for _, path := range files {
		text, err := readSmall(path)
		if err != nil {
			return nil, err
		}
		notes, err := audit.SplitCheckpoints(text)
		if err != nil {
			return nil, usagef("%s: %w", path, err)
		}
		all = append(all, notes...)
	}
	return all, nil
}

func verify(inv *invocation, l *ledger.Ledger, outside ...string) error {
	report, err := l.Verify(inv.ctx, outside...)
	switch {
	case err != nil:
		return err
	case inv.json:
		printJSON(report)
	case report.Valid:
		printLine("ok: the log is intact, with %s and the head %s", count(report.Events, "event"), report.Head)
		if report.Signed > 0 {
			printLine("Checkpoints vouch for it up to event %d.", report.Signed)
		}
		for _, r := range report.Restores {
			printLine("At event %d, on %s, a backup was restored on purpose: %q. Checkpoints had reached event %d.",
				r.Seq, r.Time.Format(time.RFC3339), r.Reason, r.Signed)
		}
		printLine("%s", report.Unproven)
	case report.Fault.Kind == audit.BadCheckpoint:
		printLine("failed (%s): %s", report.Fault.Kind, report.Fault.Reason)
	default:
		printLine("failed at event %d (%s): %s", report.Fault.Seq, report.Fault.Kind, report.Fault.Reason)
		printLine("Intact before it: %s.", count(max(0, min(report.Events, report.Fault.Seq-1-report.Pruned)), "event"))
	}
	if !report.Valid {
		return errReported
	}
	return nil
}
