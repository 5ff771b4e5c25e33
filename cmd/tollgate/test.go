package main

import (
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/harness"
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
		flags.StringVar(&t.junit, "junit", "", "also write the results to `FILE`, as JUnit XML")
		return t.test
	},
}

type tester struct {
	harness.Options
	run, policy, junit string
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
	_, err = t.once(inv)
	return err
}

// once runs the tests, and returns the files that they depend on.
func (t *tester) once(inv *invocation) ([]string, error) {
	report, err := harness.Run(inv.ctx, inv.args, t.Options)
	if err != nil {
		return report.Watch, err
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
	return report.Watch, err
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
