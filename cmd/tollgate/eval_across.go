package main

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/inspect"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// suppositions stand in for what only a running gateway would find out.
type suppositions struct {
	tokens []string
	call.Past
	preview string
}

func supposing(flags *pflag.FlagSet) *suppositions {
	s := new(suppositions)
	flags.StringArrayVar(&s.tokens, "token", nil, "tag the call with this `TOKEN`, as a policy would; may be repeated")
	flags.StringArrayVar(&s.Marks, "mark", nil, "suppose that the caller carries this lasting `TOKEN`; may be repeated")
	flags.StringArrayVar(&s.Exceeded, "exceeded", nil, "suppose that the limit of this `RULE` is used up; may be repeated")
	flags.StringVar(&s.preview, "preview", "", "suppose that the tool's preview gave this result, as `JSON`")
	return s
}

func (s *suppositions) apply(cfg *config.Config, q *inspect.Question) (err error) {
	for _, name := range s.Exceeded {
		if limits := cfg.Limits(); len(limits) == 0 {
			return usagef("no rule has a limit: leave --exceeded out")
		} else if !slices.Contains(limits, name) {
			return usagef("there is no rule %q with a limit: %s", name, tomlfile.Suggest(name, limits))
		}
	}
	if q.Tokens, q.Past = s.tokens, s.Past; s.preview != "" {
		if q.Preview, err = jsontree.Parse([]byte(s.preview)); err != nil || q.Preview.Kind() != jsontree.Object {
			return usagef(`the preview is not a JSON object: give a tool's result in single quotes, such as '{"structuredContent": {}}'`)
		}
	}
	return nil
}

// guidanceRows gives the label and text of each part that is there.
func guidanceRows(g call.Guidance, row func(label, text string)) {
	if len(g.Tokens) > 0 {
		row("tokens", strings.Join(g.Tokens, ", "))
	}
	if len(g.Uncovered) > 0 {
		row("uncovered", strings.Join(g.Uncovered, ", "))
	}
	if g.Fallback != nil {
		row("fallback", g.Fallback.Kind+": "+g.Fallback.String())
	}
}

func printGuidance(indent string, a policy.Account) {
	row := func(label, text string) { printLine("%s  %-10s  %s", indent, label, text) }
	guidanceRows(a.Guidance, row)
	for _, mark := range a.Gives {
		row("marks", mark.Token+", for "+(time.Duration(mark.Seconds)*time.Second).String())
	}
}
