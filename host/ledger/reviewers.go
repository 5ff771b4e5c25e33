package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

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

// Revoked is what Revoke took back.
type Revoked struct {
	// Request is nil if the id was a grant's.
	Request *review.Request `json:"request,omitzero"`
	Grants  []review.Grant  `json:"grants"`
}

// Revoke takes back the grant, or the unused approval with its grants, whose id is or begins with id. It takes no role.
func (l *Ledger) Revoke(ctx context.Context, id string, who review.Reviewer, reason string) (Revoked, error) {
	v := review.Vote{Reviewer: who, Reason: reason}
	grants, err := l.Grants(ctx)
	if err := cmp.Or(v.Check(), err); err != nil {
		return Revoked{}, err
	}
	named := slices.DeleteFunc(slices.Clone(grants), func(g review.Grant) bool { return id == "" || !strings.HasPrefix(g.ID, id) })
	if len(named) == 0 {
		r, err := l.vote(ctx, id, v, audit.Revocation, (*review.Request).Revoke)
		if err != nil {
			return Revoked{}, err
		}
		return Revoked{&r, slices.DeleteFunc(grants, func(g review.Grant) bool { return g.Request != r.ID })}, nil
	}
	if _, err := l.Request(ctx, id); len(named) > 1 || !errors.Is(err, review.ErrNotFound) {
		return Revoked{}, fmt.Errorf("%w or grant begins with %q: give more of the id", review.ErrAmbiguous, id)
	}
	if err := named[0].Demand.CheckReason(v); err != nil {
		return Revoked{}, err
	}
	var kept []note
	err = l.write(func(x *txn) (err error) {
		kept, err = x.revokeGrants(v, func(g review.Grant) bool { return g.ID == named[0].ID })
		return err
	})
	if err == nil {
		err = l.keep(kept)
	}
	if err != nil {
		return Revoked{}, err
	}
	return Revoked{Grants: named}, nil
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
		v = x.dated(v)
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
