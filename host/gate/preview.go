package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// admit judges a call and takes the decision to the ledger. A call with a preview is first judged without it,
// and the preview runs only if the ledger then asks: not for a denial, nor to go on waiting or to share an outcome.
func (g *Gate) admit(ctx context.Context, r *Request, target *known, q *call.Question, ticket *ledger.Ticket) (ledger.Admission, error) {
	if r.records(target) {
		r.recorded = true
		defer target.record(q, ticket.ID())()
	}
	if target.plan.Previews() {
		q.Preview = call.PreviewToCome
	}
	if target.plan.ReadsMarks() {
		q.Marks = g.ledger.LastMarks(q.Caller.Principal)
	}
	var d call.Decision
	judge := func() call.Decision { d = target.judge(ctx, q); return d }
	admission, err := g.submit(ctx, target, q, ticket, judge)
	if admission.State != ledger.NeedsPreview {
		return admission, err
	}
	if q.Preview, err = g.preview(ctx, r, target, q.Call); err != nil {
		d.Verdict, d.Rule, d.Code, d.Demands = call.Deny, policy.GatewayRule, call.CodePreviewFailed, nil
		d.Reason = fmt.Sprintf("its preview, a call to %q, %v", target.plan.Profile.Preview.Tool, err)
		d.Basis = nil // no earlier call could change that
		return g.ledger.Admit(ctx, ticket, d)
	}
	q.Time = time.Now()
	return g.submit(ctx, target, q, ticket, judge)
}

// preview judges, records and runs a call's preview, which has none of its own and never waits for a person.
// The error is for the agent, so it holds nothing that the server sent.
func (g *Gate) preview(ctx context.Context, r *Request, of *known, outer *call.Call) (result jsontree.Value, err error) {
	wanted := of.plan.Profile.Preview
	item := r.item(ctx, rpc.Tools, wanted.Server, wanted.Tool)
	if item == nil {
		return result, fmt.Errorf("cannot be made, since this gateway has no such tool from server %q", wanted.Server)
	}
	target, err := g.know(ctx, item.Entry)
	if err != nil {
		return result, fmt.Errorf("cannot be recorded: %w", err)
	}
	c := &call.Call{Target: item.Target, Caller: outer.Caller}
	if c.Arguments, err = of.plan.PreviewArguments(outer); err != nil {
		return result, fmt.Errorf("cannot be made: %w", err)
	}
	if !target.plan.Previews() { // else it must not pass for an identical call that has a preview, and spend its approval
		target.bind(c)
	}
	q := &call.Question{Call: c, Time: time.Now()}
	ticket, _ := g.ledger.Ticket(c, "") // only a state can be bad
	if target.setup.Replay.Keep > 0 {
		defer target.record(q, ticket.ID())()
	}
	admission, err := g.submit(ctx, target, q, ticket, func() call.Decision {
		d := target.judge(ctx, q)
		if d.Verdict == call.Allow {
			d.Code = call.CodePreview
		}
		return withoutReview(d)
	})
	if err != nil {
		return result, fmt.Errorf("cannot be recorded: %w", err)
	}
	if admission.Permit == nil {
		return result, fmt.Errorf("was not allowed (rule %q): %s", admission.Notice.Rule, admission.Notice.Reason)
	}
	answer := g.run(ctx, r.View, admission, ticket, g.screen(ctx, target.plan, c, ticket.ID(), admission.Marks, call.Deaf{}))
	if answer.Outcome() != call.Executed {
		return result, errors.New("did not succeed")
	}
	// These differ between revisions and between runs, and say nothing of what the call would do.
	if result, err = jsontree.Parse(answer.With(jsontree.Member{Name: "_meta"}, jsontree.Member{Name: "resultType"}).JSON); err != nil || result.Kind() != jsontree.Object {
		return jsontree.Value{}, errors.New("gave a result that cannot be read in one way only")
	}
	return result, nil
}

// withoutReview denies a preview that would have to wait.
func withoutReview(d call.Decision) call.Decision {
	if d.Verdict == call.Review {
		d.Verdict, d.Code, d.Reason = call.Deny, call.CodePreviewFailed, "it needs a review, and a preview cannot wait for one"
	}
	return d
}

// bind gives a call what its tool's table says of the calls that are identical to it.
func (k *known) bind(c *call.Call) {
	if profile := k.plan.Profile; profile != nil {
		c.Profile = profile.Digest
		for _, field := range profile.Vary {
			c.Free = append(c.Free, string(field.Pointer))
		}
	}
}
