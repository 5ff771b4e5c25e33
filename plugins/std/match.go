package main

import (
	"cmp"
	"slices"
	"strconv"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/match gives the verdict of the first case whose condition holds. The last is `otherwise`, which always does.
var matchCases []matchCase

type matchCase struct {
	when    condition
	verdict tollgate.Verdict
	reason  string
	tokens  []string
}

var anyVerdict = []tollgate.Verdict{tollgate.Deny, tollgate.Review, tollgate.Pass, tollgate.Allow} // strictest first

//go:wasmexport init_match
func InitMatch() tollgate.Status {
	var s settings
	var verdicts []tollgate.Verdict
	s.tables("cases", func(s *settings) {
		c := matchCase{s.condition("when", ""), s.verdict("verdict", tollgate.Deny, anyVerdict...), s.reason("reason"), s.list("tokens")}
		if len(c.tokens) > 64 || slices.ContainsFunc(c.tokens, func(token string) bool { return len(token) > 256 }) {
			s.refuse("tokens", "holds too much: give at most 64, of at most 256 bytes each")
		}
		s.need("when", `write a condition such as when = { argument = "/branch", equals = "main" }`)
		s.need("verdict", `write verdict = "deny", "review", "pass" or "allow"`)
		c.reason = cmp.Or(c.reason, "the call meets case "+strconv.Itoa(len(matchCases)+1)+" of the rule")
		matchCases, verdicts = append(matchCases, c), append(verdicts, c.verdict)
	})
	s.need("cases", `write cases = [{ when = { argument = "/branch", equals = "main" }, verdict = "deny" }]`)
	last := matchCase{
		when:    func(tollgate.Value) truth { return yes },
		verdict: s.verdict("otherwise", tollgate.Deny, anyVerdict...),
		reason:  cmp.Or(s.reason("reason"), "the call meets none of the rule's cases"),
	}
	if !slices.Contains(verdicts, tollgate.Allow) && !slices.Contains(verdicts, tollgate.Pass) {
		s.need("otherwise", `no case lets a call through, so write otherwise = "pass" to leave the rest to other rules`)
	}
	matchCases = append(matchCases, last)
	tollgate.SetVerdicts(append(verdicts, last.verdict)...)
	return s.status()
}

// DecideMatch gives the strictest verdict that the call could have had, were each unknown condition true or false.
//
//go:wasmexport decide_match
func DecideMatch() tollgate.Verdict {
	strictest, reason, firstDoubt := len(anyVerdict), "", ""
	for _, c := range matchCases {
		holds := c.when(tollgate.Value{})
		if holds == no {
			continue
		}
		if holds == unknown && c.tokens != nil { // a token may loosen as well as tighten, so no guess is the stricter
			return tollgate.Deny.Because(because("the rule cannot tell whether the call is "+clip(c.tokens[0]), holds))
		}
		for _, token := range c.tokens {
			tollgate.AddToken(token)
		}
		if rank := slices.Index(anyVerdict, c.verdict); rank < strictest {
			if strictest, reason = rank, because(c.reason, holds); holds == yes && firstDoubt != "" {
				reason += " (" + firstDoubt + ")"
			}
		}
		if holds == yes || strictest == 0 {
			break
		}
		firstDoubt = cmp.Or(firstDoubt, doubt)
	}
	return anyVerdict[strictest].Because(reason)
}

//go:wasmexport screen_match
func ScreenMatch() tollgate.Verdict { return DecideMatch() }
