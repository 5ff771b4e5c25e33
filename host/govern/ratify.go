package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// MinDigest is how much of a digest's start names it: too much to find another text for.
const MinDigest = 32

const eventRatified = "policy_ratified"

// A Decision is a reviewer's word on a proposal.
type Decision struct {
	// Policy is PATH or PATH@VERSION.
	Policy string `json:"policy"`
	// Digest is that of the proposal as the reviewer saw it. Only a ratification needs it.
	Digest string `json:"digest,omitzero"`
	Reason string `json:"reason,omitzero"`
}

// Ratify adds a reviewer's ratification, and puts the proposal in force if that was the last that it needed.
func (d Desk) Ratify(ctx context.Context, who review.Reviewer, decision Decision) (Shown, error) {
	vote := review.Vote{Reviewer: who, Reason: decision.Reason}
	if err := vote.Check(); err != nil {
		return Shown{}, invalid("%v", err)
	}
	v, err := d.vetAgain(ctx, decision)
	if err != nil {
		return Shown{}, err
	}
	name := v.Name
	var refusal error // is committed, with its event
	err = d.change(func(t stored.Table, set stored.Set) (e audit.Event, err error) {
		if v, err = seen(t, Decision{Policy: name, Digest: decision.Digest}); err != nil {
			return e, err
		}
		vote = vote.Dated(t.Key, t.Now)
		ballot := d.ballot(t, v, set)
		if v.ProposedByThem(who) {
			ballot.Principal = who.Name
		}
		if refusal = inPolicyWords(cast(ballot, vote)); refusal != nil {
			return refused(v, who, refusal), nil
		}
		if v.Ratifications = ballot.Approvals; len(d.ballot(t, v, set).Unmet()) == 0 {
			v.State, v.RatifiedAt = stored.Ratified, t.Now
		}
		if err = t.Put(v); err == nil && v.State == stored.Ratified {
			err = t.PutSet(set.With(v, t.Now))
		}
		return event(eventRatified, v, Actor{Reviewer: who}, vote.Reason), err
	})
	if err := cmp.Or(err, refusal); err != nil {
		return Shown{}, err
	}
	return d.Show(name)
}

// vetAgain returns the proposal, if it still loads: the config may have changed since it was made.
func (d Desk) vetAgain(ctx context.Context, decision Decision) (v *stored.Version, err error) {
	var source config.Source
	err = d.read(func(t stored.Table, _ stored.Set) (err error) {
		if v, err = seen(t, decision); err == nil {
			source, err = t.Source(v)
		}
		return err
	})
	if errors.Is(err, stored.ErrDamaged) && v != nil {
		return nil, conflict("a module of %s was edited in the database: reject it, and have it proposed again", v.Name)
	}
	if err == nil && !v.Retires {
		_, err = d.vet(ctx, source)
	}
	return v, err
}

func seen(t stored.Table, decision Decision) (*stored.Version, error) {
	v, err := t.Proposal(decision.Policy)
	switch {
	case err != nil:
		return nil, err
	case len(decision.Digest) < MinDigest:
		return nil, invalid("a ratification names what was read: give the proposal's digest, or its first %d digits", MinDigest)
	case !strings.HasPrefix(v.Digest, strings.ToLower(decision.Digest)):
		return nil, conflict("%s does not have the digest that you saw: read it again", v.Name)
	}
	return v, nil
}

// A worded error keeps its cause for errors.Is.
type worded struct {
	text  string
	cause error
}

func (e worded) Error() string { return e.text }
func (e worded) Unwrap() error { return e.cause }

func inPolicyWords(refusal error) error {
	switch {
	case errors.Is(refusal, review.ErrSelfApproval):
		return worded{"nobody may ratify their own proposal: ask another reviewer", refusal}
	case errors.Is(refusal, review.ErrRepeated):
		return worded{"this reviewer has ratified it already: ask another reviewer", refusal}
	}
	return refusal
}

func refused(v *stored.Version, who review.Reviewer, refusal error) audit.Event {
	e := event("policy_refusal", v, Actor{Reviewer: who}, "")
	e.Details = call.Marshal(map[string]string{"cause": refusal.Error()})
	return e
}

// RefusePasskey logs that a reviewer's assertion for a proposal was not accepted.
func (d Desk) RefusePasskey(v *stored.Version, who review.Reviewer) error {
	return d.Ledger.ChangePolicies(func(stored.Table) (audit.Event, error) {
		return refused(v, who, errors.New("the passkey was not accepted")), nil
	})
}

// Reject ends a proposal. It takes no role to say no.
func (d Desk) Reject(who review.Reviewer, decision Decision) (Shown, error) {
	return d.end(Actor{Reviewer: who}, decision, stored.Rejected)
}

// Withdraw is Reject for the proposer.
func (d Desk) Withdraw(who Actor, decision Decision) (Shown, error) {
	return d.end(who, decision, stored.Withdrawn)
}

func (d Desk) end(who Actor, decision Decision, state stored.State) (Shown, error) {
	vote := review.Vote{Reviewer: who.Reviewer, Reason: decision.Reason}
	if err := vote.Check(); err != nil {
		return Shown{}, invalid("%v", err)
	}
	return d.amend(decision.Policy, func(v *stored.Version, now time.Time) (audit.Event, error) {
		if state == stored.Withdrawn && !v.ProposedByThem(who.Reviewer) {
			return audit.Event{}, conflict("%s is the proposal of %s, who alone can withdraw it: a reviewer can reject it", v.Name, v.ProposedBy)
		}
		vote.Time, v.State, v.Closing = now, state, &vote
		if who.Principal {
			vote.Reason = "" // an agent's words, which the log does not keep
		}
		return event(fmt.Sprint("policy_", state), v, who, vote.Reason), nil
	})
}

// AskReview records that a caller wants a proposal ratified, and reports whether it is the first to. It is no vote.
func (d Desk) AskReview(who Actor, name string) (_ Shown, first bool, err error) {
	shown, err := d.amend(name, func(v *stored.Version, now time.Time) (audit.Event, error) {
		if first = v.ReviewAskedAt.IsZero(); first {
			v.ReviewAskedAt = now
		}
		return event("policy_review_asked", v, who, ""), nil
	})
	return shown, first, err
}

// amend changes what is known of a proposal, but never what it says.
func (d Desk) amend(name string, do func(*stored.Version, time.Time) (audit.Event, error)) (Shown, error) {
	var v *stored.Version
	err := d.change(func(t stored.Table, _ stored.Set) (e audit.Event, err error) {
		if v, err = t.Proposal(name); err == nil {
			e, err = do(v, t.Now)
		}
		if err != nil {
			return e, err
		}
		return e, t.Put(v)
	})
	if err != nil {
		return Shown{}, err
	}
	return d.Show(v.Name)
}
