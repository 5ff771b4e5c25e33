package harness

import (
	"cmp"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// Coverage is what the cases of all files left untried in one config or module.
type Coverage struct {
	Subject string `json:"subject"`
	// Unit is "rule" for a config, and "block" for a module.
	Unit      string       `json:"unit"`
	Covered   int          `json:"covered"`
	Total     int          `json:"total"`
	Rules     []MissedRule `json:"rules,omitempty"`
	Functions []Function   `json:"functions,omitempty"`
	Note      string       `json:"note,omitzero"`

	id     string
	module *wasm.Module
	rules  []*config.Rule
	spoke  map[string]bool // by the name of each rule that a case matched
}

// A MissedRule had no effect on any case.
type MissedRule struct {
	Name string `json:"name"`
	Line int    `json:"line"`
	Why  string `json:"why"`
}

// coverageOf returns nil if no coverage is asked for.
func (r *runner) coverageOf(s *subject) *Coverage {
	if !r.Cover {
		return nil
	}
	c := &Coverage{Subject: s.cfg.Path, Unit: "rule", id: s.cfg.Path, rules: s.cfg.Rules, spoke: map[string]bool{}}
	if s.rule != nil {
		module := s.modules.Of(s.rule.Policy)
		c = &Coverage{Subject: s.rule.Name, Unit: "block", id: module.Digest().String(), module: module}
	} else if len(c.rules) > 0 {
		c.Subject = c.rules[0].At.File // as the user would type it
	}
	if i := slices.IndexFunc(r.Coverage, func(known *Coverage) bool { return known.id == c.id }); i >= 0 {
		return r.Coverage[i]
	}
	r.Coverage = append(r.Coverage, c)
	return c
}

func (c *Coverage) note(votes []policy.Vote) {
	if c == nil || c.module != nil {
		return
	}
	for _, vote := range votes {
		c.spoke[vote.Rule] = c.spoke[vote.Rule] || vote.Verdict != call.Pass || vote.JSON != nil
	}
}

func (c *Coverage) conclude(all bool) {
	for _, rule := range c.rules {
		c.Total++
		switch spoke, matched := c.spoke[rule.Name]; {
		case spoke:
			c.Covered++
		case matched:
			c.Rules = append(c.Rules, MissedRule{rule.Name, rule.At.Line, "passed in every case that it matched"})
		default:
			c.Rules = append(c.Rules, MissedRule{rule.Name, rule.At.Line, "matched no case"})
		}
	}
	if c.module == nil {
		return
	}
	functions := profile(c.module)
	if !slices.ContainsFunc(functions, Function.named) {
		c.Note = namesRemedy
	} else if !all {
		functions = authored(functions)
	}
	for _, f := range functions {
		c.Covered, c.Total = c.Covered+f.BlocksRun, c.Total+f.Blocks
		if f.BlocksRun < f.Blocks && (all || c.Note == "") {
			c.Functions = append(c.Functions, f)
		}
	}
	slices.SortStableFunc(c.Functions, func(a, b Function) int { return cmp.Compare(b.Blocks-b.BlocksRun, a.Blocks-a.BlocksRun) })
}
