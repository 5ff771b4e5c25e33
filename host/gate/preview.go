package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// withPreview judges a call again, with its preview. If that fails, it turns d into a denial.
func (g *Gate) withPreview(ctx context.Context, p *passage, q *call.Question, d call.Decision) call.Decision {
	result, err := g.preview(ctx, p.request, p.target, p.call)
	if err != nil {
		d.Verdict, d.Rule, d.Code, d.Demands = call.Deny, policy.GatewayRule, call.CodePreviewFailed, nil
		d.Reason = fmt.Sprintf("its preview, a call to %q, %v", p.target.plan.Profile.Preview.Tool, err)
		d.Basis = nil // no earlier call could change that
		return d
	}
	q.Preview = result
	return p.judge(ctx, q)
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
	p := passage{request: r, target: target, call: c, isPreview: true}
	p.ticket, _ = g.ledger.Ticket(c, "") // only a state can be bad
	admission, err := g.admit(ctx, &p)
	if err != nil {
		return result, fmt.Errorf("cannot be recorded: %w", err)
	}
	if admission.Permit == nil {
		return result, fmt.Errorf("was not allowed (rule %q): %s", admission.Notice.Rule, admission.Notice.Reason)
	}
	answer := g.run(ctx, &p, admission, call.Deaf{})
	if answer.Outcome() != call.Executed {
		return result, errors.New("did not succeed")
	}
	// These differ between revisions and between runs, and say nothing of what the call would do.
	if result, err = jsontree.Parse(answer.With(jsontree.Member{Name: "_meta"}, jsontree.Member{Name: "resultType"}).JSON); err != nil || result.Kind() != jsontree.Object {
		return jsontree.Value{}, errors.New("gave a result that cannot be read in one way only")
	}
	return result, nil
}

// asPreview gives an allowed preview its code, and denies one that would have to wait.
func asPreview(d call.Decision) call.Decision {
	switch d.Verdict {
	case call.Allow:
		d.Code = call.CodePreview
	case call.Review:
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
