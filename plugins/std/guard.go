package main

import (
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// A guard checks that every string at some pointers lies inside what a rule names: folders, commands or hosts.
// It gives its match verdict only if it found a value and nothing objected to any.
type guard struct {
	arguments []string
	except    []string // globs, which each guard reads in its own way
	outcomes
}

// outcomes are the verdicts of a policy that makes one check.
type outcomes struct{ match, otherwise tollgate.Verdict }

// readOutcomes also declares them as the policy's verdicts.
func readOutcomes(s *settings) outcomes {
	o := outcomes{
		match:     s.verdict("match", tollgate.Pass, tollgate.Pass, tollgate.Allow),
		otherwise: s.verdict("otherwise", tollgate.Deny, tollgate.Deny, tollgate.Review),
	}
	tollgate.SetVerdicts(o.match, o.otherwise)
	return o
}

// An objection says why a value is not inside, and what the model can do about it. Nil is no objection.
type objection struct {
	verdict tollgate.Verdict // Deny or Review
	reason  string           // follows the quoted value
}

// readGuard reads the settings that all guards share. The example is a likely pointer.
func readGuard(s *settings, example string) guard {
	g := guard{s.pointers("arguments"), s.list("except"), readOutcomes(s)}
	s.require("arguments", g.arguments, `list the arguments to check, such as arguments = ["`+example+`"]`)
	return g
}

// outside is the usual objection, with the rule's otherwise verdict.
func (g *guard) outside(reason string) *objection { return &objection{g.otherwise, reason} }

// decide returns the strictest verdict on any value: one that needs review must not hide a later one that is denied.
func (g *guard) decide(check func(value string) *objection) tollgate.Verdict {
	verdict, found := g.match, false
	for _, pointer := range g.arguments {
		for value := range tollgate.Args(pointer) {
			found = true
			text, ok := value.Text()
			if !ok {
				if g.otherwise < verdict {
					verdict = g.otherwise.Because("the argument at ", clip(pointer), " has the wrong type: send ", shapeOf(pointer))
				}
			} else if o := check(text); o != nil && o.verdict < verdict {
				verdict = o.verdict.Because(quote(text), " ", o.reason)
			}
			if verdict == tollgate.Deny {
				return verdict
			}
		}
	}
	if !found {
		return g.otherwise.Because("the call has nothing to check at ", clip(strings.Join(g.arguments, " or ")), ": send that argument")
	}
	return verdict
}

func shapeOf(pointer string) string {
	if strings.Contains(pointer, "/*") {
		return "a list for each *, and a string at the end"
	}
	return "a string"
}
