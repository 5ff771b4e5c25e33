package harness

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// Options say which cases run, and how. The zero value runs all as they are written.
type Options struct {
	Run    *regexp.Regexp    // selects cases by name
	Policy *config.PluginUse // takes the place of each file's policy
	Mutate bool
	// Explain gives each case an account, and not only those that fail.
	Explain bool
	// Cover asks for coverage, and CoverAll for that of a language's runtime and the SDK too.
	Cover, CoverAll bool
}

// A Report is what came of a run. Its text comes from test files and plugins.
type Report struct {
	// OK says that every file loaded, some case ran, and none failed.
	OK        bool         `json:"ok"`
	Passed    int          `json:"passed"`
	Failed    int          `json:"failed"`
	Mutations int          `json:"mutations,omitzero"`
	Files     []FileReport `json:"files"`
	Coverage  []*Coverage  `json:"coverage,omitempty"`
}

// A FileReport is the cases of one file that ran.
type FileReport struct {
	Path string `json:"path"`
	// Error, if set, says why the file or what it tests cannot be used.
	Error string `json:"error,omitzero"`
	// Seconds leaves out reading the file and compiling its modules.
	Seconds float64      `json:"seconds"`
	Cases   []CaseReport `json:"cases"`
}

// A CaseReport is one case, which passed if it has no mismatches.
type CaseReport struct {
	Name       string     `json:"name"`
	Line       int        `json:"line"`
	Mismatches []Mismatch `json:"mismatches,omitempty"`
	// Account explains a case whose own call went wrong.
	Account *policy.Account `json:"account,omitzero"`
}

type runner struct {
	Options
	Report
	engine *wasm.Engine
}

// Run tests the given files, and the test files in the given folders. An error means that there is no report.
func Run(ctx context.Context, paths []string, o Options) (Report, error) {
	r := &runner{Options: o}
	files, err := Find(paths)
	if err != nil {
		return r.Report, err
	}
	if r.engine, err = wasm.NewEngine(config.UserCache()); err != nil {
		return r.Report, err
	}
	defer r.engine.Close()
	r.OK, r.engine.Profile = true, o.Cover
	for _, path := range files {
		report := FileReport{Path: path}
		if err := r.runFile(ctx, &report); err != nil {
			report.Error, r.OK = err.Error(), false
		}
		r.Files = append(r.Files, report)
	}
	if r.OK && r.Passed+r.Failed == 0 {
		r.OK = false
		return r.Report, fmt.Errorf("no case's name matches %q: correct --run", o.Run)
	}
	for _, c := range r.Coverage {
		c.conclude(o.CoverAll)
	}
	r.OK = r.OK && r.Failed == 0
	return r.Report, context.Cause(ctx)
}

func (r *runner) runFile(ctx context.Context, report *FileReport) error {
	var f reader
	f.addStored = func(cfg *config.Config) (*config.Config, error) { return loader.WithStored(ctx, cfg) }
	if err := f.read(report.Path, r.Policy); err != nil {
		return err
	}
	cases := slices.DeleteFunc(f.cases, func(c *testCase) bool { return r.Run != nil && !r.Run.MatchString(c.name) })
	if len(cases) == 0 {
		return nil
	}
	if err := f.load(ctx, r.engine); err != nil {
		return err
	}
	covered := r.coverageOf(&f.subject)
	defer func(start time.Time) { report.Seconds = time.Since(start).Seconds() }(time.Now())
	for _, c := range cases {
		result, err := r.runCase(ctx, &f.subject, c, covered)
		if err != nil {
			return err
		}
		if report.Cases = append(report.Cases, result); result.Mismatches == nil {
			r.Passed++
		} else {
			r.Failed++
		}
	}
	return nil
}

func (r *runner) runCase(ctx context.Context, s *subject, c *testCase, covered *Coverage) (CaseReport, error) {
	report := CaseReport{Name: c.name, Line: c.at.Line}
	o, err := s.judge(ctx, &c.input, false)
	if refused, ok := refusal(err); ok && c.want.code != "" {
		report.Mismatches = c.want.check(&refused)
		return report, nil
	} else if err != nil {
		return report, err
	}
	covered.note(o.votes)
	switch report.Mismatches = c.want.check(&o); {
	case report.Mismatches != nil || r.Explain:
		o, err = s.judge(ctx, &c.input, true)
		report.Account = o.account()
	case r.Mutate && c.mutate && o.Verdict == call.Deny && !c.Result.Exists():
		var tried int
		report.Mismatches, tried, err = s.mutate(ctx, c.input)
		r.Mutations += tried
	}
	return report, err
}
