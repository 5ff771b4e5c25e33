package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/owntools"
	"github.com/tollgate-mcp/tollgate/host/replay"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/wasm"
	"github.com/tollgate-mcp/tollgate/internal/progress"
)

var (
	auditReplayCommand = command{
		name:     "audit replay",
		operands: "[CONFIG]",
		summary:  "List the recorded calls whose verdicts another config, or a proposal, would change",
		example:  "tollgate audit replay proposed.toml --since 24h",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			var r replaying
			flags.Func("since", "only the calls from this `TIME` on: a date, or an age such as 24h or 7d", setTime(&r.Since))
			flags.IntVarP(&r.Listed, "last", "n", replay.DefaultListed, "list at most the newest `N` changed calls, and as many undecided ones")
			flags.BoolVar(&r.Arguments, "arguments", false, "show each listed call's arguments, and the new rules' reason")
			flags.StringVar(&r.proposal, "proposal", "", "take the proposed stored policy at `PATH` as ratified")
			flags.BoolVar(&r.check, "check", false, "exit with 1 unless there are calls, and every verdict is known to stay")
			return reviewing(r.run)(flags)
		},
	}
	auditReplaySaveCommand = command{
		name:     "audit replay save",
		operands: "CALL FILE",
		summary:  "Add a recorded call to a test file, as a case",
		example:  "tollgate audit replay save 4fq2m8x0c6t1h9zb calls_test.toml --want deny",
		setup: func(flags *pflag.FlagSet) func(*invocation) error {
			want := flags.String("want", "", "the `VERDICT` that the case expects, in place of the recorded one")
			return func(inv *invocation) error { return saveCall(inv, *want) }
		},
	}
)

type replaying struct {
	replay.Options
	check    bool
	proposal string
}

func (r *replaying) run(inv *invocation) error {
	if r.Listed < 1 {
		return usagef("--last is %d: give a number above zero", r.Listed)
	}
	replayAt := r.local
	if inv.url != "" {
		replayAt = r.remote
	}
	result, err := replayAt(inv)
	if err != nil {
		return err
	}
	report := result.Report
	if report.Calls+report.Damaged == 0 && !result.Recording {
		return errors.New(`no calls are recorded, since recording is off: add a table [replay] with keep = "72h" to the config`)
	}
	same := report.Calls > 0 && report.Unchanged == report.Calls
	return inv.report(report, report.Damaged == 0 && (same || !r.check), func() { printReplay(os.Stdout, report) })
}

func (r *replaying) local(inv *invocation) (result govern.Replay, err error) {
	cfg, _, who, err := inv.identify()
	if err != nil {
		return result, err
	}
	next, err := inv.candidate(cfg, &r.Options)
	if err != nil {
		return result, err
	}
	result.Recording = cfg.Replay.Keep > 0
	err = inv.withLedger(cfg, func(l *ledger.Ledger) (err error) {
		if r.Arguments {
			if err := inv.disclose(l, who, ""); err != nil {
				return err
			}
		}
		if next, err = loader.AddStored(l, next, r.proposal); err != nil {
			return err
		}
		result.Report, err = inv.replay(l, next, r.Options)
		return err
	})
	return result, err
}

// remote takes no config, which would let a reviewer have the gateway read any of its files and variables.
func (r *replaying) remote(inv *invocation) (result govern.Replay, err error) {
	if len(inv.args) > 0 || r.Arguments {
		return result, usagef("with --url, only today's rules or a --proposal can be replayed: for a CONFIG or --arguments, run this where the gateway's config is")
	}
	defer progress.Begin("waiting for the gateway to replay").End()
	err = inv.asReviewer(func(client *console.Client, _ review.Reviewer) (err error) {
		result, err = client.ReplayPolicy(inv.ctx, r.proposal, r.Since, r.Listed)
		return err
	})
	result.Report = cmp.Or(result.Report, new(replay.Report))
	return result, err
}

// candidate returns the config to replay under: the one that the command names, or else today's.
func (inv *invocation) candidate(cfg *config.Config, options *replay.Options) (next *config.Config, err error) {
	if next = cfg; len(inv.args) > 0 {
		if next, err = config.Load(inv.args[0]); err != nil {
			return nil, err
		}
		options.Replacing(cfg, next)
	}
	owntools.Declare(next)
	return next, nil
}

func (inv *invocation) replay(l *ledger.Ledger, cfg *config.Config, options replay.Options) (*replay.Report, error) {
	engine, err := wasm.NewEngine(cfg.Cache)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	rules, err := loader.Rules(inv.ctx, engine, cfg, loader.OwnFiles(cfg))
	if err != nil {
		return nil, err
	}
	return replay.Run(inv.ctx, l, rules, options)
}

// disclose comes before a reviewer is shown recorded arguments: those of one call, or of any.
func (inv *invocation) disclose(l *ledger.Ledger, who review.Reviewer, id string) error {
	if err := inv.ownersConsent(who, "read", "recorded arguments", "everything", nil); err != nil {
		return err
	}
	return l.RecordDisclosure(inv.ctx, who, id)
}

func saveCall(inv *invocation, word string) error {
	var want *call.Verdict
	if verdict, ok := call.ParseVerdict(word); ok && verdict != call.Pass {
		want = &verdict
	} else if word != "" {
		return usagef("--want is %q: give deny, review or allow", word)
	}
	cfg, _, who, err := inv.identify()
	if err != nil {
		return err
	}
	id, path := inv.args[0], inv.args[1]
	return inv.withLedger(cfg, func(l *ledger.Ledger) error {
		record, err := replay.Find(inv.ctx, l, id)
		if err != nil {
			return err
		}
		if err := inv.disclose(l, who, id); err != nil {
			return err
		}
		if err := record.Save(path, cfg.Path, want); err != nil {
			return err
		}
		inv.print(map[string]string{"call": id, "file": path}, "Added call %s to %s, with its arguments in the clear: read them before you share the file.", id, path)
		return nil
	})
}

func printReplay(out io.Writer, report *replay.Report) {
	line := func(format string, args ...any) { writeLine(out, format, args...) }
	list := func(calls []replay.Call, total int, title string) {
		if len(calls) == 0 {
			return
		} else if total > len(calls) {
			title += fmt.Sprintf(" (the newest %d of %d)", len(calls), total)
		}
		line("%s:", title)
		for _, c := range calls {
			now := "?  needs " + strings.Join(c.Missing, ", ")
			if c.Now != nil {
				now = fmt.Sprintf("%s  rule=%q  code=%s", c.Now.Verdict, c.Now.Rule, c.Now.Code)
			}
			line("  %s  %s  %s  %s/%s  %s -> %s", c.ID, c.Time.Format(time.RFC3339), c.Principal, c.Server, c.Tool, c.Was.Verdict, now)
			for _, more := range []string{c.Arguments, c.Reason} {
				if more != "" {
					line("    %s", more)
				}
			}
		}
		line("")
	}
	list(report.Changes, report.Changed, "Changed")
	list(report.Unknowns, report.Undecided, "Undecided, since the new rules need what was not recorded")
	if report.Calls == 0 {
		line("No recorded call was replayed.")
	} else {
		line("Replayed %s, from %s to %s: %d changed, %d undecided, %d unchanged.", count(report.Calls, "call"),
			report.First.Format(time.RFC3339), report.Last.Format(time.RFC3339), report.Changed, report.Undecided, report.Unchanged)
		for _, s := range report.Shifts {
			line("  %d %s -> %s by %q", s.Calls, s.From, s.To, s.Rule)
		}
		line("%s", report.Note)
	}
	if report.Damaged > 0 {
		line("Left out: %s of calls, tampered with in the database.", count(report.Damaged, "group"))
	}
}
