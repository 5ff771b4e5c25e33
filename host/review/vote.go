package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
)

// Prompted names the reviewer who answered the client's own prompt.
const Prompted = "client:elicitation"

// A Vote is one reviewer's decision.
type Vote struct {
	Reviewer
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
	// Grant says that an approval is also for the calls like this one, as far as the rules permit.
	Grant bool `json:"grant,omitzero"`
	// Credential is a keyed digest of the token that cast the vote, if any.
	Credential string `json:"credential,omitzero"`
}

// A Reconciliation is a reviewer's word on a call whose outcome was unknown.
type Reconciliation struct {
	Vote
	Executed bool `json:"executed"`
}

// Outcome returns what the reviewer found.
func (r *Reconciliation) Outcome() call.Outcome {
	if r.Executed {
		return call.Executed
	}
	return call.Failed
}

// The reasons why a vote is not accepted.
var (
	ErrNotPending   = errors.New("the request is no longer pending")
	ErrSelfApproval = errors.New("nobody may approve their own request")
	ErrRepeated     = errors.New("this reviewer has already approved")
	ErrRole         = errors.New("the reviewer lacks a role")
	ErrReason       = errors.New("the decision needs a reason")
	ErrLongReason   = errors.New("the reason is too long")
	ErrPasskey      = errors.New("the approval needs a passkey")
	ErrNoGrant      = errors.New("the request cannot become a grant")
	ErrNotApproved  = errors.New("only an approval that has not been used can be revoked")
	ErrNotUnknown   = errors.New("only an unknown outcome can be reconciled")
)

const maxReason = 4096

// Dated returns v as it is stored.
func (v Vote) Dated(key *keys.Key, now time.Time) Vote {
	if v.Time = now; v.TokenSHA256 != "" {
		v.Credential = key.Blind([]byte(v.TokenSHA256))
	}
	return v
}

// TokenReplaced reports whether v was cast with a token that its reviewer, as they are today, no longer has.
func (v Vote) TokenReplaced(key *keys.Key, today Reviewer) bool {
	return v.Credential != "" && v.Credential != key.Blind([]byte(today.TokenSHA256))
}

// Check refuses a vote that no request would accept.
func (v Vote) Check() error {
	if strings.TrimSpace(v.Name) == "" {
		return errors.New("the reviewer has no name")
	}
	if len(v.Reason) > maxReason {
		return fmt.Errorf("%w, at %d bytes: shorten it to %d", ErrLongReason, len(v.Reason), maxReason)
	}
	return nil
}

// Approve adds v, and makes r approved once every demand is met.
func (r *Request) Approve(v Vote) error {
	if err := r.checkState(Pending, ErrNotPending); err != nil {
		return err
	}
	unmet := r.Unmet()
	if v.Is(r.Principal) {
		if unmet = slices.DeleteFunc(unmet, func(d Demand) bool { return !d.Self }); len(unmet) == 0 {
			return fmt.Errorf("%w: ask another reviewer", ErrSelfApproval)
		}
	}
	if slices.ContainsFunc(r.Approvals, func(earlier Vote) bool { return earlier.samePerson(v.Reviewer) }) {
		return fmt.Errorf("%w: ask another reviewer", ErrRepeated)
	}
	if !slices.ContainsFunc(unmet, v.qualifies) {
		return unmet[0].errRole()
	}
	for _, d := range unmet {
		if d.Passkey && v.Passkey == "" && v.qualifies(d) {
			return fmt.Errorf("%w, says rule %q: approve it in `tollgate console`", ErrPasskey, d.Rule)
		}
	}
	if v.Grant && !r.Grantable() {
		return fmt.Errorf("%w, since a rule does not permit one: approve this call alone", ErrNoGrant)
	}
	if err := r.checkReason(v); err != nil {
		return err
	}
	r.Approvals = append(r.Approvals, v)
	if len(r.Unmet()) == 0 {
		r.State, r.Expires = Approved, v.Time.Add(r.ttl())
	}
	return nil
}

// Reject ends r, and keeps identical calls out for as long as an approval would have lived. It takes no role to say no.
func (r *Request) Reject(v Vote) error {
	if err := cmp.Or(r.checkState(Pending, ErrNotPending), r.checkReason(v)); err != nil {
		return err
	}
	r.State, r.Rejection, r.Ended, r.Expires = Rejected, &v, v.Time, v.Time.Add(r.ttl())
	return nil
}

// Revoke takes back an approval that has not been used, to the same effect as Reject.
func (r *Request) Revoke(v Vote) error {
	if err := cmp.Or(r.checkState(Approved, ErrNotApproved), r.checkReason(v)); err != nil {
		return err
	}
	r.State, r.Revocation, r.Ended, r.Expires = Revoked, &v, v.Time, v.Time.Add(r.ttl())
	return nil
}

// Reconcile settles an unknown outcome. It takes a reason, the roles of every demand, and someone other than the requester.
func (r *Request) Reconcile(v Vote, executed bool) error {
	if err := r.checkState(Unknown, ErrNotUnknown); err != nil {
		return err
	}
	if v.Is(r.Principal) {
		return fmt.Errorf("%w, or reconcile it: ask another reviewer", ErrSelfApproval)
	}
	for _, d := range r.Demands {
		if !v.qualifies(d) {
			return d.errRole()
		}
	}
	if strings.TrimSpace(v.Reason) == "" {
		return fmt.Errorf("%w: say how you found out", ErrReason)
	}
	r.Reconciliation = &Reconciliation{v, executed}
	r.End(Reconciled, v.Time)
	return nil
}

// Unmet returns the demands that still lack approvers.
func (r *Request) Unmet() (unmet []Demand) {
	for _, d := range r.Demands {
		lacking := d.Approvers
		for _, v := range r.Approvals {
			if v.qualifies(d) && (d.Self || !v.Is(r.Principal)) && (!d.Passkey || v.Passkey != "") {
				lacking--
			}
		}
		if lacking > 0 {
			unmet = append(unmet, d)
		}
	}
	return unmet
}

func (r *Request) checkState(want State, refusal error) error {
	if r.State != want {
		return fmt.Errorf("%w: its state is %s", refusal, r.State)
	}
	return nil
}

func (r *Request) checkReason(v Vote) (err error) {
	for _, d := range r.Demands {
		err = cmp.Or(err, d.CheckReason(v))
	}
	return err
}
