package gate

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/replay"
)

// maxJudgings bounds how often other calls can make one be judged again. It takes a mark, a limit or a stored policy to change each time.
const maxJudgings = 16

var errRestless = errors.New("the caller's marks or limits, or the stored policies, kept changing while it was judged: call it again")

// admit judges a call and takes the decision to the ledger. The rules first go by what is at hand. If that is not enough,
// the ledger records nothing and says what it needs. So no plugin, preview or provider runs while the store is locked,
// and the last two do not run for a call that is denied, goes on waiting or shares an outcome.
func (g *Gate) admit(ctx context.Context, p *passage) (ledger.Admission, error) {
	q := g.question(p)
	if p.records() {
		q.Witness = new(replay.Tape)
		defer func() { p.target.record(q, p.ticket.ID()) }()
	}
	d := p.judge(ctx, q)
	for range maxJudgings {
		admission, err := g.ledger.Admit(ctx, p.ticket, d)
		switch admission.State {
		case ledger.NeedsRules:
			target, err := g.catchUp(ctx, p.target)
			if err != nil {
				return ledger.Admission{}, err
			}
			p.target = target
			d = p.judge(ctx, q)
		case ledger.NeedsPast:
			q.Past = admission.Past
			d = p.judge(ctx, q)
		case ledger.NeedsPreview:
			d = g.withPreview(ctx, p, q, d)
		case ledger.NeedsAdvice:
			d = g.withAdvice(ctx, p, d)
		default:
			g.tryProviders(p, d.Trials, admission)
			return admission, err
		}
	}
	return ledger.Admission{}, errRestless
}

// question has a guess at the caller's marks, and no preview yet.
func (g *Gate) question(p *passage) *call.Question {
	q := &call.Question{Call: p.call}
	if p.target.plan.Previews() && !p.isPreview {
		q.Preview = call.PreviewToCome
	}
	if p.target.plan.ReadsMarks() {
		q.Marks = g.ledger.LastMarks(q.Caller.Principal)
	}
	return q
}

func (p *passage) judge(ctx context.Context, q *call.Question) call.Decision {
	if q.Time = time.Now(); p.deadline.IsZero() {
		p.deadline = q.Time.Add(p.target.setup.Hold)
	}
	d := p.target.plan.Judge(ctx, q)
	if q.Witness != nil {
		q.Witness.Decided(d)
	}
	if d = p.target.withChange(d); p.isPreview {
		return asPreview(d)
	}
	return d
}

// foresee is admit for a call that is not made.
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
