package policy

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Screening is what the rules made of something that a server sent back.
type Screening struct {
	// JSON is what the agent may see. It is nil if Withheld is set.
	JSON     []byte
	Withheld *Vote
	// Votes has one for each rule that looked. Where a vote's JSON is set, that rule masked something.
	Votes []Vote
	// Marks go to the caller before it is told anything, also that something was withheld.
	Marks []call.Mark
}

// Screens reports whether any rule looks at what this caller gets back.
func (p *Plan) Screens(caller *call.Caller) bool {
	return slices.ContainsFunc(p.rules, func(r *Rule) bool { return r.OnResult && r.appliesTo(caller) })
}

// Screen shows a result, an error or a progress message to each screening rule in turn, with the masks of
// the rules before it. Deny, review and any failure withhold all of it.
func (p *Plan) Screen(ctx context.Context, q call.Question, sent []byte, explain bool) Screening {
	defer runtime.KeepAlive(p.set) // which keeps the modules loaded
	s := Screening{JSON: sent}
	var clock clock
	for _, rule := range p.rules {
		if !rule.OnResult || !rule.appliesTo(q.Caller) {
			continue
		}
		vote := newVote(rule, explain)
		clock.run(ctx, rule, func(ctx context.Context) { vote.screen(ctx, &q, s.JSON) })
		s.Votes, s.Marks = append(s.Votes, vote), vote.appendMarks(s.Marks)
		switch {
		case vote.Monitor:
		case vote.Verdict <= call.Review:
			vote.Reason = cmp.Or(vote.Reason, "the rule does not let the agent see it")
			return Screening{Withheld: &vote, Votes: s.Votes, Marks: s.Marks}
		case vote.JSON != nil:
			s.JSON, q.Result = vote.JSON, jsontree.Value{}
		}
	}
	return s
}

func (v *Vote) screen(ctx context.Context, q *call.Question, text []byte) {
	var err error
	if !q.Result.Exists() {
		if q.Result, err = jsontree.Parse(text); err != nil {
			v.Verdict, v.Code, v.Reason = call.Deny, call.CodeMalformed, fmt.Sprintf("it cannot be screened, because %v", err)
			return
		}
	}
	v.Code = call.CodePolicy
	if v.Output, err = v.rule.Judge.Screen(ctx, q, v.Trace); err != nil {
		v.fail(err)
	}
	v.give(err == nil && (v.Verdict != call.Pass || v.JSON != nil))
}
