package review

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// maxRead is as much of a name or a projection as the rules look at.
const maxRead = 16 << 10

// A sign is words in a tool's name, or in a projection, and what they suggest.
type sign struct {
	inName                      bool
	words, hypothesis, question string
}

var signs = [...]sign{
	{true, "delete remove drop destroy purge truncate erase rm", "The name suggests that it destroys data.", "Can it be undone, or is there a backup?"},
	{true, "iam role roles grant permission permissions acl", "The name suggests that it changes who may do what.", "Is this the least access that will do, and when does it end?"},
	{true, "secret secrets credential credentials password vault", "The name suggests that it reaches credentials.", "Does the task need them, and where will they go?"},
	{true, "deploy release publish push merge migrate", "The name suggests that it changes what others run.", "Has this version been tested, and can it be rolled back?"},
	{true, "exec execute shell command eval", "The name suggests that it runs a command.", "Is every part of the command understood?"},
	{true, "send mail email post upload share", "The name suggests that data leaves.", "Is the recipient meant to have all of it?"},
	{true, "pay refund transfer charge", "The name suggests that money moves.", "Are the amount and the recipient right?"},
	{false, "prod production", "A projection mentions production.", "Could this be done outside production first?"},
	{false, "restricted confidential", "A projection mentions restricted or confidential data.", "May this caller see that data?"},
	{false, "*", "A projection holds a wildcard.", "Would a narrower target do?"},
}

// Analyse writes notes on r by fixed rules. They quote nothing of a projection.
func (r *Request) Analyse() Analysis {
	var rules, projected []string
	for _, d := range r.Demands {
		rules = append(rules, d.Rule)
	}
	for _, p := range r.Projections {
		projected = append(projected, wordsOf(string(p.Value[:min(len(p.Value), maxRead)]))...)
	}
	a := Analysis{
		Source:      FromRules,
		Summary:     fmt.Sprintf("%s asks for the %s %s on %s. Held by: %s.", r.Principal, r.Kind, call.Shorten(r.Tool, 200), r.Server, strings.Join(rules, "; ")),
		Uncertainty: []string{"These notes rest on the name and the projections, and not on the other arguments."},
	}
	if len(r.Projections) == 0 {
		a.Uncertainty[0] = "No rule projects an argument, so these notes rest on the name alone."
	}
	named := wordsOf(call.Shorten(r.Tool, maxRead))
	for _, s := range signs {
		found := projected
		if s.inName {
			found = named
		}
		if slices.ContainsFunc(strings.Fields(s.words), func(word string) bool { return slices.Contains(found, word) }) {
			a.Hypotheses, a.Questions = append(a.Hypotheses, s.hypothesis), append(a.Questions, s.question)
		}
	}
	return a
}

// wordsOf splits at all but letters, and inside camelCase. A star is a word.
func wordsOf(text string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range text {
		switch {
		case r == '*':
			spaced.WriteString(" * ")
		case !unicode.IsLetter(r):
			spaced.WriteByte(' ')
		case unicode.IsUpper(r) && unicode.IsLower(last):
			spaced.WriteString(" " + string(unicode.ToLower(r)))
		default:
			spaced.WriteRune(unicode.ToLower(r))
		}
		last = r
	}
	return strings.Fields(spaced.String())
}
