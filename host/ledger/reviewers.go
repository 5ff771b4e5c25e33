package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// Approve adds a reviewer's approval to the request whose id is or begins with id.
// The request that it returns is still pending if it needs more.
func (l *Ledger) Approve(ctx context.Context, id string, who review.Reviewer, reason string) (review.Request, error) {
	return l.vote(ctx, id, review.Vote{Reviewer: who, Reason: reason}, audit.Approval, (*review.Request).Approve)
}

// ApproveWithGrant is Approve for a request that is Grantable. If all of its approvers choose this, each demand gets a grant.
func (l *Ledger) ApproveWithGrant(ctx context.Context, id string, who review.Reviewer, reason string) (review.Request, error) {
	return l.vote(ctx, id, review.Vote{Reviewer: who, Reason: reason, Grant: true}, audit.Approval, (*review.Request).Approve)
}

// Reject rejects the request whose id is or begins with id. The reason goes to the agent and to the log.
func (l *Ledger) Reject(ctx context.Context, id string, who review.Reviewer, reason string) (review.Request, error) {
	return l.vote(ctx, id, review.Vote{Reviewer: who, Reason: reason}, audit.Rejection, (*review.Request).Reject)
}

// Reconcile records whether a call with an unknown outcome ran.
func (l *Ledger) Reconcile(ctx context.Context, id string, who review.Reviewer, executed bool, reason string) (review.Request, error) {
	return l.vote(ctx, id, review.Vote{Reviewer: who, Reason: reason}, audit.Reconciliation,
		func(r *review.Request, v review.Vote) error { return r.Reconcile(v, executed) })
}

// RefusePasskey logs that a reviewer's assertion for r was not accepted.
func (l *Ledger) RefusePasskey(_ context.Context, r review.Request, who review.Reviewer) error {
	return l.write(func(x *txn) error {
		return x.record(signed(about(&r, audit.Refusal, "bad_passkey"), review.Vote{Reviewer: who}))
	})
}

// Revoke takes back an approval that has not been used, with its grants. It takes no role.
func (l *Ledger) Revoke(ctx context.Context, id string, who review.Reviewer, reason string) (review.Request, error) {
	return l.vote(ctx, id, review.Vote{Reviewer: who, Reason: reason}, audit.Revocation, (*review.Request).Revoke)
}

// RevokeGrant ends the grant whose id is or begins with id. It takes no role.
func (l *Ledger) RevokeGrant(ctx context.Context, id string, who review.Reviewer, reason string) (g review.Grant, err error) {
	v := review.Vote{Reviewer: who, Reason: reason}
	grants, err := l.Grants(ctx)
	if err == nil {
		g, err = review.FindGrant(grants, id)
	}
	if err := cmp.Or(v.Check(), err, g.Demand.CheckReason(v)); err != nil {
		return g, err
	}
	var kept []note
	err = l.write(func(x *txn) (err error) {
		kept, err = x.revokeGrants(v, func(other review.Grant) bool { return other.ID == g.ID })
		return err
	})
	if err != nil {
		return g, err
	}
	return g, l.keep(kept)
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
	var kept []note
	err = l.write(func(x *txn) (err error) {
		kept = nil
		if r, err = x.load(shown.ID); r == nil || err != nil {
			refusal = fmt.Errorf("%w: %s has just gone", review.ErrNotFound, shown.ID)
			return err
		}
		v = v.Dated(x.Key, x.now)
		if refusal = cast(r, v); refusal != nil {
			return x.record(signed(about(r, audit.Refusal, refusalCode(refusal)), v))
		}
		kept, err = x.decided(r, signed(about(r, eventType, call.Code(r.State)), v), v)
		return err
	})
	if err == nil && refusal == nil {
		err = l.keep(kept)
	}
	if err := cmp.Or(err, refusal); err != nil {
		return review.Request{}, err
	}
	r.Arguments, r.Preview = shown.Arguments, shown.Preview
	return *r, nil
}

// decided stores r as v has left it, with all that follows from that, and returns the notes to be kept.
func (x *txn) decided(r *review.Request, e audit.Event, v review.Vote) ([]note, error) {
	if r.State == review.Reconciled {
		e.Call, e.Outcome = r.Call, r.Reconciliation.Outcome()
	}
	x.Tx.Flush()
	switch err := x.change(r, e); {
	case err != nil:
		return nil, err
	case r.Granted():
		return nil, x.grant(r)
	case r.State == review.Revoked:
		own := note{name: approvalName(r), Head: x.log.Head(), Until: r.LastChance()}
		kept, err := x.revokeGrants(v, func(g review.Grant) bool { return g.Request == r.ID })
		return append(kept, own), err
	}
	return nil, nil
}

// keep notes revocations. One that has been noted before needs no second note.
func (l *Ledger) keep(revocations []note) error {
	for _, n := range revocations {
		if err := cmp.Or(l.notes.make(), l.notes.put(n)); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("it is revoked, but a restored database would undo that: %w", err)
		}
	}
	return nil
}

func signed(e audit.Event, v review.Vote) audit.Event {
	e.Reviewer, e.Reason, e.Passkey = v.Name, v.Reason, v.Passkey
	return e
}

var refusalCodes = map[error]call.Code{
	review.ErrSelfApproval: "self_approval",
	review.ErrRepeated:     "repeated",
	review.ErrRole:         "missing_role",
	review.ErrReason:       "missing_reason",
	review.ErrPasskey:      "missing_passkey",
	review.ErrNoGrant:      "no_grant",
	review.ErrNotPending:   "not_pending",
	review.ErrNotApproved:  "not_approved",
	review.ErrNotUnknown:   "not_unknown",
}

func refusalCode(refusal error) call.Code { return refusalCodes[errors.Unwrap(refusal)] }
