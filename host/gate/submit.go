package gate

import (
	"context"
	"errors"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// maxJudgings bounds how often other calls can make one be judged again. It takes a mark or a limit to change each time.
const maxJudgings = 16

var errRestless = errors.New("the caller's marks or limits kept changing while it was judged: call it again")

// submit judges a call and takes the decision to the ledger. The rules are told a guess at what earlier calls have left.
// If the ledger knows better, they judge again, so that no plugin runs while the store is locked.
func (g *Gate) submit(ctx context.Context, target *known, q *call.Question, ticket *ledger.Ticket, judge func() call.Decision) (ledger.Admission, error) {
	for range maxJudgings {
		admission, err := g.enter(ctx, target, q.Call, ticket, judge())
		if admission.State != ledger.Stale {
			return admission, err
		}
		q.Past = admission.Past
	}
	return ledger.Admission{}, errRestless
}

// foresee is submit for a call that is not made.
func (g *Gate) foresee(ctx context.Context, plan *policy.Plan, q *call.Question) (d call.Decision, votes []policy.Vote, err error) {
	for range maxJudgings {
		if d, votes = plan.Poll(ctx, q, true); d.Basis == nil {
			return d, votes, nil
		}
		if q.Past, err = g.ledger.Past(ctx, q.Call, d.Basis); err != nil || q.Equal(d.Basis.Past) {
			return d, votes, err
		}
	}
	return d, nil, errRestless
}
