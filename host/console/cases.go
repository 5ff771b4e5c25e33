package console

import (
	"errors"
	"net/http"
	"regexp"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/harness"
	"github.com/tollgate-mcp/tollgate/host/inspect"
)

// cases returns those of the config's test file, if it names one.
func (c *Console) cases(cfg *config.Config) ([]harness.Case, error) {
	if cfg.Cases == "" {
		return nil, nil
	}
	all, err := harness.List(cfg)
	if err != nil {
		return nil, c.untestable(err)
	}
	return all, nil
}

// untestable keeps the cause out of the answer, as withheld does.
func (c *Console) untestable(cause error) error {
	c.log.Error("the config's cases cannot be run", "cause", cause)
	return errorf(http.StatusServiceUnavailable, "the config's `cases` cannot be run: the log of the gateway or console says why")
}

func (c *Console) listCases(*visit) (any, error) {
	all, err := c.cases(c.door.Config())
	return map[string]any{"cases": all}, err
}

type caseBody struct {
	Name string `json:"name"`
}

type caseResult struct {
	Name        string             `json:"name"`
	Matched     bool               `json:"matched"`
	Mismatches  []harness.Mismatch `json:"mismatches"`
	Explanation *explanation       `json:"explanation,omitzero"`
}

// runCases judges one case or all, exactly as `tollgate test` does.
func (c *Console) runCases(v *visit, asked caseBody) (any, error) {
	cfg, options := c.door.Config(), harness.Options{Explain: true}
	switch all, err := c.cases(cfg); {
	case err != nil:
		return nil, err
	case !slices.ContainsFunc(all, func(one harness.Case) bool { return asked.Name == "" || one.Name == asked.Name }):
		return nil, errorf(http.StatusNotFound, "the config has no such case: %s/cases lists those of the file that its `cases` names", Prefix)
	case asked.Name != "":
		options.Run = regexp.MustCompile("^" + regexp.QuoteMeta(asked.Name) + "$")
	}
	c.surveyor.Lock()
	defer c.surveyor.Unlock()
	report, err := harness.Run(v.Context(), []string{cfg.Cases}, options)
	if err == nil && report.Files[0].Error != "" {
		err = errors.New(report.Files[0].Error)
	}
	if err != nil {
		return nil, c.untestable(err)
	}
	var results []caseResult
	for _, r := range report.Files[0].Cases {
		result := caseResult{Name: r.Name, Matched: r.Mismatches == nil, Mismatches: r.Mismatches}
		if r.Account != nil {
			result.Explanation = explained(inspect.Explanation{Account: *r.Account, Caveat: gate.WithUnasked("", *r.Account)})
			result.Explanation.Stages = result.Explanation.Stages[1:] // a test asks no server whether it has the tool
		}
		results = append(results, result)
	}
	return map[string]any{"results": results}, nil
}
