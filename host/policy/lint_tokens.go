package policy

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// changeTokens are all that std/changes gives.
var changeTokens = []string{"destructive", "large", "migration", "ref-rewrite", "reindex", "schema-change"}

// mayGive returns the tokens that a rule can give. Those of a user's plugin are not known.
func (r *Rule) mayGive() (tokens []string, known bool) {
	switch use := r.Policy; {
	case use == nil:
	case !use.Standard:
		return nil, false
	case use.Entry == "changes":
		tokens = changeTokens
	case use.Entry == "match":
		for c := range jsontree.MustParse(string(use.Settings)).Get("cases").Children() {
			for token := range c.Get("tokens").Children() {
				tokens = append(tokens, token.AsString())
			}
		}
	}
	return sorted(tokens, r.Tokens), true
}

// lintTriggers finds the triggers that can never come, since a rule that waits for one never says no.
func (s *Set) lintTriggers(rule *Rule, targets []*call.Target) (problems tomlfile.Errors) {
	if len(rule.Triggers) == 0 {
		return nil
	}
	var reaching, given []string
	for _, giver := range s.Rules {
		sameCall := len(rule.Resources) > 0 || slices.ContainsFunc(targets, func(t *call.Target) bool { return rule.Covers(t) && giver.Covers(t) })
		tokens, known := giver.mayGive()
		if given = sorted(given, tokens); giver.Lasts > 0 || sameCall && giver.OnCall && !giver.Conditional() {
			if reaching = append(reaching, tokens...); !known {
				return nil
			}
		}
	}
	for _, trigger := range rule.Triggers {
		switch {
		case slices.Contains(reaching, trigger):
		case slices.Contains(given, trigger):
			problems.Addf(rule.At, `rule %q waits for the token %q, which only tags other calls: add lasts = "1h" to the rule that gives it`, rule.Name, trigger)
		case given == nil:
			problems.Addf(rule.At, "rule %q waits for the token %q, which no rule gives: add it to the `tokens` of one", rule.Name, trigger)
		default:
			problems.Addf(rule.At, "rule %q waits for the token %q, which no rule gives: %s", rule.Name, trigger, tomlfile.Suggest(trigger, given))
		}
	}
	return problems
}
