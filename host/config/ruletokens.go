package config

import (
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
)

// Conditional reports whether r waits for a token or a limit, and so votes in the second pass or not at all.
func (r *Rule) Conditional() bool { return len(r.Triggers) > 0 || r.Limit != nil }

// Triggered returns those of r's triggers that are among the tokens.
func (r *Rule) Triggered(tokens []string) (matched []string) {
	for _, trigger := range r.Triggers {
		if slices.Contains(tokens, trigger) || r.Stored != "" && slices.Contains(tokens, call.StoredToken+trigger) {
			matched = append(matched, trigger)
		}
	}
	return matched
}

// setTokens comes after the rule's vote, limit and stages are set.
func (l *loader) setTokens(r *Rule, t ruleTable) {
	r.Triggers, r.Tokens, r.Lasts = l.tokenNames("triggers", t.Triggers), l.tokenNames("tokens", t.Tokens), t.Lasts.Value
	switch fixed := t.Decision.IsSet(); {
	case r.Conditional() && r.OnResult:
		l.errs.Addf(t.On.At, "triggers and limits select calls, and not results: screen results in a rule without them")
	case t.Lasts.Usable() && r.Lasts < time.Second:
		l.errs.Addf(t.Lasts.At, `the tokens would last less than a second: give a time such as "1h"`)
	case t.Lasts.IsSet() && fixed && !t.Tokens.IsSet():
		l.errs.Addf(t.Lasts.At, `the rule gives no tokens that could last: add some, such as tokens = ["untrusted"]`)
	case t.Lasts.IsSet() && t.Decision.Value == "deny":
		l.errs.Addf(t.Lasts.At, "only a call that runs marks its caller, and this rule denies it: remove lasts")
	case t.Tokens.IsSet() && !t.Lasts.IsSet() && (r.Conditional() || !r.OnCall):
		l.errs.Addf(t.Tokens.At, `a rule with triggers, a limit or on = ["result"] comes too late to tag this call: add lasts = "1h" to mark the caller, or remove tokens`)
	case r.Decision == call.Pass && !t.Tokens.IsSet() && !t.Provider.IsSet():
		l.errs.Addf(t.Decision.At, `a rule that passes and gives no tokens does nothing: add tokens, or write "deny", "review" or "allow"`)
	}
}

func (l *loader) tokenNames(key string, t texts) []string {
	for _, token := range l.list(key, t) {
		if l.checkName("token", token.Value, token.At); len(token.Value) > abi.MaxName || strings.Contains(token.Value, "*") {
			l.errs.Addf(token.At, "%.40q is not a token: write its exact name, with no * and in at most %d bytes", token.Value, abi.MaxName)
		} else if strings.HasPrefix(token.Value, call.StoredToken) {
			l.errs.Addf(token.At, "the gateway puts %q before the tokens of stored rules: leave it out", call.StoredToken)
		}
	}
	return set(values(t.Value))
}

func (l *loader) setFallback(r *Rule, t ruleTable) {
	if t.Fallback == nil {
		return
	}
	var err error
	if r.Fallback, err = call.ParseFallback(t.Fallback.JSON(nil, &l.errs)); err != nil {
		l.errs.Addf(t.Fallback.At, "%v", err)
	} else if r.Decision >= call.Allow && !t.RequireScopes.IsSet() && !t.Provider.IsSet() {
		l.errs.Addf(t.Fallback.At, "a fallback is for a call that is denied or held, and this rule does neither: remove it")
	}
}
