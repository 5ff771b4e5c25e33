package govern

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// A Salvage is what a recovery would leave in force.
type Salvage struct {
	Cause string   `json:"cause"`
	Kept  []string `json:"kept"`
	// Lost are the versions that are known to be missing. An older database does not know what it lacks.
	Lost []string `json:"lost"`
}

// Salvage says what Recover would do.
func (d Desk) Salvage(ctx context.Context) (s Salvage, err error) {
	logged := d.logged(ctx)
	err = d.Ledger.ReadPolicies(func(t stored.Table) (err error) {
		s, _, err = salvage(t, logged)
		return err
	})
	return s, err
}

// logged returns the versions that the log says were ratified, as far as it can be read. That can put none in force.
func (d Desk) logged(ctx context.Context) (all []stored.Ref) {
	for e := range d.Ledger.Events(ctx, audit.Filter{Type: eventRatified, Code: string(stored.Ratified)}) {
		if ref, err := stored.ParseRef(e.Rule); err == nil {
			all = append(all, ref)
		}
	}
	return all
}

func salvage(t stored.Table, logged []stored.Ref) (s Salvage, set stored.Set, err error) {
	set, cause := t.Set()
	for _, v := range set.Versions {
		if cause == nil {
			_, cause = t.Source(v)
		}
	}
	if cause == nil {
		return s, set, conflict("the stored policies are sound, and need no recovery")
	} else if !errors.Is(cause, stored.ErrDamaged) {
		return s, set, cause
	}
	s.Cause, _, _ = strings.Cut(cause.Error(), ": restore")
	set, s.Lost, err = t.Salvage(logged)
	for _, v := range set.Versions {
		s.Kept = append(s.Kept, v.Name)
	}
	return s, set, err
}

// Recover takes what is intact of a damaged set as the whole, if that is still what the reviewer saw.
// No remote front offers it: it is for those who can reach the state folder, and so are trusted in any case.
func (d Desk) Recover(ctx context.Context, who review.Reviewer, seen Salvage, reason string) error {
	vote, terms := review.Vote{Reviewer: who, Reason: reason}, d.Config.Stored.Ratify
	if err := vote.Check(); err != nil {
		return invalid("%v", err)
	}
	terms.Approvers, terms.Passkey, terms.NeedsReason = 1, false, true
	ballot := review.Request{State: review.Pending, Demands: []review.Demand{demand("stored.ratify", terms)}}
	if err := ballot.Approve(vote); err != nil {
		return err
	}
	logged := d.logged(ctx)
	return d.Ledger.ChangePolicies(func(t stored.Table) (audit.Event, error) {
		s, set, err := salvage(t, logged)
		if err == nil && !slices.Equal(s.Kept, seen.Kept) {
			err = conflict("the database has changed again: look once more")
		}
		if err != nil {
			return audit.Event{}, err
		}
		return audit.Event{Type: "policy_recovered", Reviewer: who.Name, Reason: reason, Details: call.Marshal(s)}, t.PutSet(set)
	})
}
