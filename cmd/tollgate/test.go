package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/harness"
	"github.com/tollgate-mcp/tollgate/host/watch"
)

var testCommand = command{
	name:     "test",
	operands: "PATH…",
	summary:  "Run the test files of a plugin or a config",
	example:  "tollgate test policy_test.toml --run refund",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		var t tester
		flags.StringVar(&t.run, "run", "", "run only the cases whose names match `REGEXP`")
		flags.StringVar(&t.policy, "policy", "", "run the cases on the module at `PATH`, in place of the file's")
		flags.BoolVar(&t.Mutate, "mutate", false, "reshape the arguments of each denied case, and fail if any get through")
		flags.StringVar(&t.coverage, "coverage", "", "show rules never hit, or blocks never run, of `WHICH` functions: own or all")
		flags.Lookup("coverage").NoOptDefVal = "own"
		flags.BoolVar(&t.watch, "watch", false, "run again whenever a test file, config or module changes")
		flags.StringVar(&t.junit, "junit", "", "also write the results to `FILE`, as JUnit XML")
		return t.test
	},
}

type tester struct {
	harness.Options
	run, policy, coverage, junit string
	watch                        bool
}

func (t *tester) test(inv *invocation) (err error) {
	if inv.configFlag != "" {
		return usagef(`a test file names its own config: write config = "FILE" in it, and leave out -c`)
	}
	if t.Run, err = regexp.Compile(t.run); err != nil {
		return usagef("--run cannot be read (%v): put a backslash before each special character", err)
	}
	if t.policy != "" {
		if t.Policy, err = config.ParsePluginUse(t.policy, ".", config.Position{}, nil); err != nil {
			return err
		}
	}
	if t.Cover, t.CoverAll = t.coverage != "", t.coverage == "all"; t.Cover && !t.CoverAll && t.coverage != "own" {
		return usagef("--coverage has no choice %q: write --coverage, or --coverage=all", t.coverage)
	}
	if t.Cover && t.Mutate {
		return usagef("mutations would count as coverage: give --coverage and --mutate in separate runs")
	}
	if t.watch {
		return t.keepTesting(inv)
	}
	return t.once(inv)
}

func (t *tester) keepTesting(inv *invocation) error {
	ctx, stop := signal.NotifyContext(inv.ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	inv.ctx = ctx
	files := func() []string {
		found, _ := harness.Find(inv.args) // a run reports what is wrong
		return found
	}
	uses := harness.Uses(files(), t.Options)
	changes := watch.Changes(ctx, func() []string { return append(files(), uses...) })
	round := func() {
		if err := t.once(inv); ctx.Err() == nil {
			exitStatus(err)
			fmt.Fprint(os.Stderr, "Waiting for a change. Ctrl-C stops.\n\n")
		}
	}
	round()
	for range changes {
		uses = harness.Uses(files(), t.Options)
		round()
	}
	return nil
}

func (t *tester) once(inv *invocation) error {
	report, err := harness.Run(inv.ctx, inv.args, t.Options)
	if err != nil {
		return err
	}
	if inv.json {
		printJSON(report)
	} else {
		printTests(report)
	}
	for _, file := range report.Files {
		if file.Error != "" {
			err = errors.Join(err, usageError{errors.New(file.Error)})
		}
	}
	if t.junit != "" {
		err = errors.Join(err, os.WriteFile(t.junit, report.JUnit(), 0o666))
	}
	if err == nil && !report.OK {
		err = errReported
	}
	return err
}

func printTests(report harness.Report) {
	broken := 0
	for _, file := range report.Files {
		failed := 0
		for _, c := range file.Cases {
			if c.Mismatches != nil {
				failed++
				printFailure(file.Path, c)
			}
		}
		switch {
		case file.Error != "":
			broken++
			printLine("FAIL  %s  cannot run", file.Path)
		case failed > 0:
			printLine("FAIL  %s  %d of %s", file.Path, failed, count(len(file.Cases), "case"))
		case len(file.Cases) > 0:
			printLine("ok    %s  %s in %.3fs", file.Path, count(len(file.Cases), "case"), file.Seconds)
		}
	}
	for _, c := range report.Coverage {
		printCoverage(c)
	}
	summary := []string{count(report.Passed, "case") + " passed"}
	if report.Failed > 0 {
		summary = append(summary, count(report.Failed, "case")+" failed")
	}
	if broken > 0 {
		summary = append(summary, count(broken, "file")+" cannot run")
	}
	if report.Mutations > 0 {
		summary = append(summary, count(report.Mutations, "mutation")+" tried")
	}
	printLine("%s", strings.Join(summary, ", "))
}

func printFailure(path string, c harness.CaseReport) {
	printLine("%s:%d: %s", path, c.Line, c.Name)
	for _, m := range c.Mismatches {
		printLine("  %-10s  want %s", m.Key, m.Want)
		printLine("  %-10s  got  %s", "", m.Got)
	}
	if c.Account != nil {
		printLine("")
		printAccount("  ", *c.Account)
	}
	printLine("")
}

func printCoverage(c *harness.Coverage) {
	printLine("")
	printLine("coverage of %s: %d of %s", c.Subject, c.Covered, count(c.Total, c.Unit))
	for _, rule := range c.Rules {
		printLine("  %s:%d: rule %q %s", c.Subject, rule.Line, rule.Name, rule.Why)
	}
	for _, f := range c.Functions {
		printLine("  %5d of %-5d never run  %s", f.Blocks-f.BlocksRun, f.Blocks, f.Name)
	}
	if c.Note != "" {
		printLine("  Note: %s", c.Note)
	}
	printLine("")
}
