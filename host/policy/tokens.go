package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// give adds the rule's own tokens to its policy's, if its decision is fixed or the policy had something to say.
func (v *Vote) give(spoke bool) {
	if spoke && len(v.rule.Tokens) > 0 {
		v.Tokens = sorted(v.Tokens, v.rule.Tokens)
	}
}

// tagsCall reports whether the vote's tokens are this call's. Else they are the caller's, or have no effect.
func (v *Vote) tagsCall() bool {
	return len(v.Tokens) > 0 && !v.Monitor && v.rule.Lasts == 0 && !v.rule.Conditional()
}

func (v *Vote) appendMarks(marks []call.Mark) []call.Mark {
	if len(v.Tokens) == 0 || v.Monitor || v.rule.Lasts == 0 {
		return marks
	}
	for _, token := range v.given() {
		marks = append(marks, call.Mark{Token: token, Rule: v.Rule, Seconds: int64(v.rule.Lasts / time.Second)})
	}
	return marks
}

// tokensOf returns the tokens of this call: those that came with it, and those of the first pass.
func tokensOf(q *call.Question, votes []Vote) []string {
	tokens := sorted(q.Tokens)
	for i := range votes {
		if votes[i].tagsCall() {
			tokens = sorted(tokens, votes[i].given())
		}
	}
	return tokens
}

// withTokens returns q as the second pass sees it, with these tokens and the caller's marks.
func withTokens(q *call.Question, tokens []string) *call.Question {
	if len(tokens)+len(q.Marks) == 0 {
		return q
	}
	seen := *q
	seen.Tokens = sorted(tokens, q.Marks)
	return &seen
}

func sorted(lists ...[]string) []string {
	if all := slices.Concat(lists...); len(all) > 0 {
		slices.Sort(all)
		return slices.Compact(all)
	}
	return nil
}

// uncovered returns the tokens that are no trigger of an enforced rule for this call.
func (p *Plan) uncovered(caller *call.Caller, tokens []string) (left []string) {
	for _, token := range tokens {
		covers := func(r *Rule) bool { return !r.Monitor && r.appliesTo(caller) && p.covers(r, token) }
		if !slices.ContainsFunc(p.rules, covers) {
			left = append(left, token)
		}
	}
	return left
}

// ReadsMarks reports whether the caller's lasting tokens could matter to a call.
func (p *Plan) ReadsMarks() bool { return p.readsMarks }

// readsMarks is false of the first pass, so that a call with no second one needs no look at the store.
func (r *Rule) readsMarks() bool { return len(r.Triggers) > 0 || r.Limit != nil && r.Judge != nil }

// checkFallback puts the rule's fallback in place of its policy's, which must be one of the five kinds all the same.
func (v *Vote) checkFallback() (err error) {
	if v.Fallback != nil {
		if v.fallback, err = call.ParseFallback(v.Fallback); err != nil {
			return &wasm.Fault{Code: wasm.CodeBadABIUse, Message: "the plugin's answer is not valid, because " + err.Error()}
		}
	}
	if v.rule.Fallback != nil {
		v.fallback = v.rule.Fallback
	}
	return nil
}

// fallbackOf returns the first fallback among the votes for a verdict. A review that a token triggered has block by default.
func fallbackOf(verdict call.Verdict, votes []Vote) (fallback *call.Fallback) {
	for i := range votes {
		switch vote := &votes[i]; {
		case vote.Monitor || vote.Verdict != verdict:
		case vote.fallback != nil:
			return vote.fallback
		case verdict == call.Review && len(vote.Triggered) > 0:
			fallback = &call.Fallback{Kind: call.Block}
		}
	}
	return fallback
}

func listTokens(tokens []string) string { return call.Shorten(strings.Join(tokens, ", "), 1000) }
