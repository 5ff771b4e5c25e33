package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// A Reviewer is a person whom the caller has authenticated.
type Reviewer struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles"`
	// Owner holds every role.
	Owner bool `json:"owner,omitzero"`
	// Subject is the reviewer's at the OIDC issuer, if any.
	Subject string `json:"subject,omitzero"`
	// Passkey is the id of the credential whose assertion over the request's Challenge the caller has verified.
	Passkey string `json:"passkey,omitzero"`
	// TokenSHA256 is that of the token which the reviewer showed, unless the issuer vouched for them. It is never stored or sent.
	TokenSHA256 string `json:"-"`
}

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
	ErrNotFound     = errors.New("no such request")
	ErrAmbiguous    = errors.New("more than one request")
	ErrNotPending   = errors.New("the request is no longer pending")
	ErrSelfApproval = errors.New("nobody may approve their own request")
	ErrRepeated     = errors.New("this reviewer has already approved")
	ErrRole         = errors.New("the reviewer lacks a role")
	ErrReason       = errors.New("the decision needs a reason")
	ErrPasskey      = errors.New("the approval needs a passkey")
	ErrNoGrant      = errors.New("the request cannot become a grant")
	ErrNotApproved  = errors.New("only an approval that has not been used can be revoked")
	ErrNotUnknown   = errors.New("only an unknown outcome can be reconciled")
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
		return fmt.Errorf("%w: rule %q needs someone who holds %q", ErrRole, unmet[0].Rule, unmet[0].Roles)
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
			return fmt.Errorf("%w: rule %q needs someone who holds %q", ErrRole, d.Rule, d.Roles)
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

// CheckReason refuses a vote that lacks the reason which d asks for.
func (d Demand) CheckReason(v Vote) error {
	if d.NeedsReason && strings.TrimSpace(v.Reason) == "" {
		return fmt.Errorf("%w, says rule %q: give one", ErrReason, d.Rule)
	}
	return nil
}

func (who Reviewer) qualifies(d Demand) bool { return who.Owner || holdsAll(who.Roles, d.Roles) }

// holdsAll ignores the space around a role, but not its case.
func holdsAll(held, needed []string) bool {
	return !slices.ContainsFunc(needed, func(role string) bool {
		return !slices.ContainsFunc(held, func(h string) bool { return strings.TrimSpace(h) == strings.TrimSpace(role) })
	})
}

// Is reports whether the reviewer and a principal are one person.
func (who Reviewer) Is(principal string) bool {
	return strings.EqualFold(strings.TrimSpace(who.Name), strings.TrimSpace(principal)) || who.Subject != "" && principal == "oidc:"+who.Subject
}

func (who Reviewer) samePerson(other Reviewer) bool {
	return who.Is(other.Name) || other.Is(who.Name) || who.Subject != "" && who.Subject == other.Subject
}
