package gate

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// A DryRun is what the rules say of a call that is not made.
type DryRun struct {
	policy.Account
	// Caveat, if set, says why the real call may be decided otherwise.
	Caveat string `json:"caveat,omitzero"`
}

// PreviewNotRun is the caveat of a decision that is explained without its preview.
const PreviewNotRun = "the tool's preview was not run: if it fails the call is denied, and a policy that reads it has not voted"

// Decide returns the account of a decision, or else the answer with which Call would refuse the request.
// It runs nothing, not even a preview, asks no provider, consults no approval, charges no limit and opens no request. The log has it as a dry run.
// Tokens tag the call, as a policy would.
func (g *Gate) Decide(ctx context.Context, r *Request, tokens ...string) (*DryRun, call.Answer) {
	target, refusal := g.find(ctx, r)
	if target == nil {
		return nil, refusal
	}
	target, err := g.catchUp(ctx, target)
	if err != nil {
		return nil, g.unrecorded(ctx, r.Family.Kind, err)
	}
	c, dry := r.call(target), new(DryRun)
	q := &call.Question{Call: c, Time: time.Now(), Tokens: tokens, Preview: r.Supposed}
	if target.plan.Previews() && !q.Preview.Exists() {
		q.Preview, dry.Caveat = call.PreviewToCome, PreviewNotRun
	}
	d, votes, err := g.foresee(ctx, target.plan, q)
	if err != nil {
		return nil, g.unrecorded(ctx, c.Kind, err)
	}
	dry.Account = policy.NewAccount(target.withChange(d), votes)
	dry.Caveat = WithUnasked(dry.Caveat, dry.Account)
	if err := g.ledger.RecordFor(ctx, c.Caller, "dry_run", map[string]any{
		"principal": c.Caller.Principal, "kind": c.Kind, "server": c.Server, "tool": c.Name, "verdict": dry.Verdict, "rule": dry.Rule, "code": dry.Code,
	}); err != nil {
		return nil, g.unrecorded(ctx, c.Kind, err)
	}
	return dry, call.Answer{}
}

// Rename makes a request that has a server's own name for a tool one for its listed name, if the server has that tool.
func (r *Request) Rename(ctx context.Context, server string) bool {
	item := r.item(ctx, r.Family, server, r.Name)
	if item != nil {
		r.Name = item.Listed
	}
	return item != nil
}
