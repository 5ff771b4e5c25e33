package main

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/harness"
)

var pluginBenchCommand = command{
	name:     "plugin bench",
	operands: "MODULE TOOL [JSON]",
	summary:  "Time one decision, and show its fuel by function",
	example:  `tollgate plugin bench ./policy.wasm refund '{"amount": 120}' --time 3s`,
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		length := flags.Duration("time", time.Second, "repeat the decision for this `DURATION`")
		return withTrial(flags, func(inv *invocation, t *harness.Trial) error {
			b, err := t.Bench(inv.ctx, *length)
			if err != nil {
				return err
			}
			return inv.report(b, true, func() { printBenchmark(b) })
		})
	},
}

func printBenchmark(b harness.Benchmark) {
	const maxShown = 15
	printLine("%s (%s) in %v and %d fuel; the mean of %s", b.Verdict, b.Code, time.Duration(b.Nanoseconds), b.Fuel, count(b.Runs, "run"))
	if b.Reason != "" {
		printLine("reason: %s", b.Reason)
	}
	printLine("")
	for _, f := range b.Functions[:min(len(b.Functions), maxShown)] {
		printLine("%10d  %5.1f%%  %s", f.Fuel, 100*float64(f.Fuel)/float64(b.Fuel), f.Name)
	}
	if more := len(b.Functions) - maxShown; more > 0 {
		printLine("and %d more, which --json lists", more)
	}
	if b.Note != "" {
		printLine("Note: %s", b.Note)
	}
}
