package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Reviewer is a person whom the caller has authenticated.
type Reviewer struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles"`
	// Owner holds every role.
	Owner bool `json:"owner,omitzero"`
}

// A Vote is one reviewer's approval or rejection.
type Vote struct {
	Reviewer
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// The reasons why a vote is not accepted.
var (
	ErrNotFound     = errors.New("no such request")
	ErrAmbiguous    = errors.New("more than one request")
	ErrNotPending   = errors.New("the request is no longer pending")
	ErrSelfApproval = errors.New("nobody may approve their own request")
	ErrRepeated     = errors.New("this reviewer has already approved")
	ErrRole         = errors.New("the reviewer lacks a role")
)

const maxReason = 4096

// Check refuses a vote that no request would accept.
func (v Vote) Check() error {
	if strings.TrimSpace(v.Name) == "" {
		return errors.New("the reviewer has no name")
	}
	if len(v.Reason) > maxReason {
		return fmt.Errorf("the reason has %d bytes: shorten it to %d", len(v.Reason), maxReason)
	}
	return nil
}

// Approve adds v, and makes r approved once every demand is met.
func (r *Request) Approve(v Vote) error {
	if err := r.checkPending(); err != nil {
		return err
	}
	if samePerson(v.Name, r.Principal) {
		return fmt.Errorf("%w: ask another reviewer", ErrSelfApproval)
	}
	if slices.ContainsFunc(r.Approvals, func(earlier Vote) bool { return samePerson(earlier.Name, v.Name) }) {
		return fmt.Errorf("%w: ask another reviewer", ErrRepeated)
	}
	if unmet := r.Unmet(); !slices.ContainsFunc(unmet, v.qualifies) {
		return fmt.Errorf("%w: rule %q needs someone who holds %q", ErrRole, unmet[0].Rule, unmet[0].Roles)
	}
	r.Approvals = append(r.Approvals, v)
	if len(r.Unmet()) == 0 {
		r.State, r.Expires = Approved, v.Time.Add(r.ttl())
	}
	return nil
}

// Reject ends r, and keeps identical calls out for as long as an approval would have lived. It takes no role to say no.
func (r *Request) Reject(v Vote) error {
	if err := r.checkPending(); err != nil {
		return err
	}
	r.State, r.Rejection, r.Expires = Rejected, &v, v.Time.Add(r.ttl())
	return nil
}

// Unmet returns the demands that still lack approvers.
func (r *Request) Unmet() (unmet []Demand) {
	for _, d := range r.Demands {
		lacking := d.Approvers
		for _, v := range r.Approvals {
			if v.qualifies(d) {
				lacking--
			}
		}
		if lacking > 0 {
			unmet = append(unmet, d)
		}
	}
	return unmet
}

func (r *Request) checkPending() error {
	if r.State != Pending {
		return fmt.Errorf("%w: its state is %s", ErrNotPending, r.State)
	}
	return nil
}

func (who Reviewer) qualifies(d Demand) bool { return who.Owner || holdsAll(who.Roles, d.Roles) }

func holdsAll(held, needed []string) bool {
	return !slices.ContainsFunc(needed, func(role string) bool { return !slices.Contains(held, role) })
}

func samePerson(a, b string) bool {
	return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
}
