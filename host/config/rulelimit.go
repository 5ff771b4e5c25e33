package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// Whose calls share a budget, unless an argument says.
const (
	PerPrincipal = "principal"
	PerGateway   = "gateway"
)

// A Limit makes its rule match only the calls that would take a count or a sum past Max within Window.
type Limit struct {
	// Name tells this limit's counters from all others'. It is the rule's, so that no edit of Max or Window resets them.
	Name   string
	Max    call.Amount
	Window time.Duration
	// Sum points to what is added up. If it is empty, calls are counted.
	Sum string
	// Per is PerPrincipal, PerGateway, or a pointer to an argument.
	Per string
}

// Batch returns Per up to its last "*": the items of a call that each name their own budget. It is empty if the call names one.
func (l *Limit) Batch() string {
	if i := strings.LastIndex(l.Per+"/", "/*/"); i >= 0 {
		return l.Per[:i+len("/*")]
	}
	return ""
}

func (l *Limit) String() string {
	if l == nil {
		return ""
	}
	what := "calls"
	if l.Sum != "" {
		what = "in " + l.Sum
	} else if l.Max == call.One {
		what = "call"
	}
	window := strings.Replace(strings.Replace(l.Window.String(), "m0s", "m", 1), "h0m", "h", 1)
	return fmt.Sprintf("%s %s per %s within %s", l.Max, what, l.Per, window)
}

type limitTable struct {
	Max    *tomlfile.Value               `toml:"max"`
	Window tomlfile.Field[time.Duration] `toml:"window"`
	Sum    text                          `toml:"sum"`
	Per    text                          `toml:"per"`
}

func (l *loader) setLimit(r *Rule, rule ruleTable) {
	if !rule.Limit.IsSet() {
		return
	}
	t, at := rule.Limit.Value, rule.Limit.At
	r.Limit = &Limit{Name: r.Name, Window: t.Window.Value, Sum: t.Sum.Value, Per: cmp.Or(t.Per.Value, PerPrincipal)}
	if rule.Limit.Faulty {
		return
	}
	if !rule.Name.IsSet() {
		l.errs.Addf(at, `a limit's counters go by the name of its rule, and this one has none: add name = "…"`)
	}
	if rule.Decision.Value == "allow" {
		l.errs.Addf(at, `a rule with a limit matches once that is exceeded: write decision = "deny" or "review", and allow the calls in another rule`)
	}
	if t.Window.Value < time.Second {
		l.errs.Addf(at, `the limit has no window of a second or more: add one, such as window = "24h"`)
	}
	if t.Sum.IsSet() {
		l.pointer(t.Sum)
		if batch := r.Limit.Batch(); batch != "" && !strings.HasPrefix(t.Sum.Value+"/", batch+"/") {
			l.errs.Addf(t.Sum.At, "each item of %s has its own budget, and so needs its own amount: write a sum such as %q", batch, batch+"/amount")
		}
	}
	if strings.HasPrefix(t.Per.Value, "/") {
		l.pointer(t.Per)
	} else if t.Per.IsSet() && t.Per.Value != PerPrincipal && t.Per.Value != PerGateway {
		l.errs.Addf(t.Per.At, `a limit cannot be per %q: write "principal", "gateway", or a pointer to an argument, such as "/customer"`, t.Per.Value)
	}
	if t.Max == nil {
		l.errs.Addf(at, "the limit has no max: add the most calls, or the highest sum, such as max = 500")
		return
	}
	var err error
	if r.Limit.Max, err = call.ParseAmount(string(t.Max.JSON(nil, &l.errs))); err != nil {
		l.errs.Addf(t.Max.At, "the limit's max %v: write one such as 500 or 99.50, with no quotes", err)
	} else if !t.Sum.IsSet() && strings.Contains(r.Limit.Max.String(), ".") {
		l.errs.Addf(t.Max.At, `calls are counted in whole numbers: write one, or name the argument to add up, such as sum = "/amount"`)
	}
}

// Limits returns the names of the rules that have a limit.
func (c *Config) Limits() (names []string) {
	for _, r := range c.Rules {
		if r.Limit != nil {
			names = append(names, r.Name)
		}
	}
	return names
}
