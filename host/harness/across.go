package harness

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

type names = tomlfile.Field[[]string]

// acrossTable is the part of a case that concerns tokens, marks, limits and fallbacks.
type acrossTable struct {
	Tokens   names                  `toml:"tokens"`
	Marks    names                  `toml:"marks"`
	Exceeded tomlfile.Field[[]text] `toml:"exceeded"`

	WantTokens    names           `toml:"want_tokens"`
	WantUncovered names           `toml:"want_uncovered"`
	WantMarks     names           `toml:"want_marks"`
	Fallback      *tomlfile.Value `toml:"fallback"`
}

// readPast tells a question what a gateway would have found in its store.
func (r *reader) readPast(t *acrossTable, q *call.Question) {
	q.Tokens, q.Marks = t.Tokens.Value, t.Marks.Value
	if r.rule != nil { // a plugin alone has no second pass in which to see marks
		q.Tokens = slices.Concat(q.Tokens, q.Marks)
	}
	limits := r.cfg.Limits()
	for _, name := range t.Exceeded.Value {
		if q.Exceeded = append(q.Exceeded, name.Value); len(limits) == 0 {
			r.errs.Addf(name.At, "no rule has a limit to exceed: remove this, or test a config that has one")
		} else {
			r.errs.OneOf("limit", name, limits...)
		}
	}
}

// wantedGuidance holds the JSON of each thing that a case expects. What is empty is not checked.
type wantedGuidance struct{ tokens, uncovered, marks, fallback string }

func (r *reader) readGuidance(t *acrossTable) wantedGuidance {
	listed := func(list names) string {
		if !list.IsSet() {
			return ""
		}
		return setJSON(list.Value)
	}
	want := wantedGuidance{tokens: listed(t.WantTokens), uncovered: listed(t.WantUncovered), marks: listed(t.WantMarks)}
	if t.Fallback != nil {
		fallback, err := call.ParseFallback(t.Fallback.JSON(nil, &r.errs))
		if want.fallback = string(call.Marshal(fallback)); err != nil {
			r.errs.Addf(t.Fallback.At, "%v", err)
		}
	}
	return want
}

func (want wantedGuidance) check(o *outcome) (all []Mismatch) {
	var marks []string
	for _, mark := range o.Marks {
		marks = append(marks, mark.Token)
	}
	for _, m := range []Mismatch{
		{"tokens", want.tokens, setJSON(o.Tokens)}, {"uncovered", want.uncovered, setJSON(o.Uncovered)},
		{"marks", want.marks, setJSON(marks)}, {"fallback", want.fallback, string(call.Marshal(o.Fallback))},
	} {
		if m.Want != "" && m.Want != m.Got {
			all = append(all, m)
		}
	}
	return all
}

func setJSON(list []string) string {
	return string(call.Marshal(slices.Compact(slices.Sorted(slices.Values(list)))))
}
