package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// Pending returns the requests that wait for a person, oldest first. It leaves out any that was tampered with.
func (l *Ledger) Pending(ctx context.Context) (requests []review.Request, err error) {
	err = l.read(func(table review.Table) error {
		ids, err := table.Pending(now())
		for _, id := range ids {
			r, err := whole(table, id)
			if errors.Is(err, review.ErrDamaged) {
				continue
			}
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			requests = append(requests, *r)
		}
		return err
	})
	return requests, err
}

// Request returns the request whose id is or begins with id.
func (l *Ledger) Request(_ context.Context, id string) (review.Request, error) {
	var r *review.Request
	var refusal error
	err := l.read(func(table review.Table) error {
		if id, refusal = table.Find(id); refusal == nil {
			r, refusal = whole(table, id)
		}
		return nil
	})
	if err := cmp.Or(err, refusal); err != nil {
		return review.Request{}, err
	}
	if now := now(); r.Due(now) && r.Open() {
		r.Age(now)
		r.Arguments = nil
	}
	return *r, nil
}

// whole returns a request that is known to exist, with its arguments.
func whole(table review.Table, id string) (*review.Request, error) {
	r, err := table.Get(id)
	if r == nil || err != nil {
		return nil, cmp.Or(err, review.ErrDamaged)
	}
	return r, table.LoadArguments(r)
}

// Approve adds a reviewer's approval to the request whose id is or begins with id.
// The request that it returns is still pending if it needs more.
func (l *Ledger) Approve(ctx context.Context, id string, who review.Reviewer, reason string) (review.Request, error) {
	return l.vote(ctx, id, review.Vote{Reviewer: who, Reason: reason}, audit.Approval, (*review.Request).Approve)
}

// Reject rejects the request whose id is or begins with id. The reason goes to the agent and to the log.
func (l *Ledger) Reject(ctx context.Context, id string, who review.Reviewer, reason string) (review.Request, error) {
	return l.vote(ctx, id, review.Vote{Reviewer: who, Reason: reason}, audit.Rejection, (*review.Request).Reject)
}

func (l *Ledger) vote(ctx context.Context, id string, v review.Vote, eventType string, cast func(*review.Request, review.Vote) error) (review.Request, error) {
	if err := v.Check(); err != nil {
		return review.Request{}, err
	}
	shown, err := l.Request(ctx, id)
	if err != nil {
		return review.Request{}, err
	}
	var r *review.Request
	var refusal error // is committed, with its event
	err = l.write(func(x *txn) (err error) {
		if r, err = x.load(shown.ID); r == nil || err != nil {
			refusal = fmt.Errorf("%w: %s has just gone", review.ErrNotFound, shown.ID)
			return err
		}
		v.Time = x.now
		refusal = cast(r, v)
		e := about(r, eventType, call.Code(r.State))
		e.Reviewer, e.Reason = v.Name, v.Reason
		if refusal != nil {
			e.Type, e.Code = audit.Refusal, refusalCode(refusal)
			return x.record(e)
		}
		x.Tx.Flush()
		return x.change(r, e)
	})
	if err := cmp.Or(err, refusal); err != nil {
		return review.Request{}, err
	}
	r.Arguments = shown.Arguments
	return *r, nil
}

func refusalCode(err error) call.Code {
	switch {
	case errors.Is(err, review.ErrSelfApproval):
		return "self_approval"
	case errors.Is(err, review.ErrRepeated):
		return "repeated"
	case errors.Is(err, review.ErrRole):
		return "missing_role"
	}
	return "not_pending"
}
