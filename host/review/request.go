// Package review holds the requests that wait for a person, and the rules by which they change.
//
//	pending ──→ approved ⇄ executing ──→ executed, failed, unknown_outcome ──→ reconciled
//	   │           └──→ revoked, expired, void
//	   └──→ rejected, expired, void
//
// A request is executing at most once at a time, and goes back to approved only if its call was never sent.
// At most one request binds the calls with a given digest. A row that was not written with the key is never believed.
package review

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
)

// A State is where a request stands.
type State string

// The states.
const (
	Pending    State = "pending"
	Approved   State = "approved"
	Rejected   State = "rejected"
	Expired    State = "expired"
	Void       State = "void" // the rules or the preview changed, or its row was put back from an older copy
	Revoked    State = "revoked"
	Reconciled State = "reconciled" // a reviewer found out what an unknown outcome was
	Executing  State = "executing"
	Executed         = State(call.Executed)
	Failed           = State(call.Failed)
	Unknown          = State(call.Unknown)
)

// A Request asks people whether one call may run. One with no demands asks nobody: it only keeps the outcome of a call
// that had an idempotency key or ran under a grant.
type Request struct {
	ID        string `json:"id"`
	State     State  `json:"state"`
	Principal string `json:"principal"`
	Client    string `json:"client"`
	Kind      string `json:"kind"`
	Server    string `json:"server"`
	Tool      string `json:"tool"`
	// Arguments are the bytes that the agent sent. They are absent once the request is over.
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Preview is the result of the tool's preview call. It is kept like the arguments.
	Preview       jsontext.Value `json:"preview,omitzero"`
	PreviewDigest string         `json:"preview_digest,omitzero"`
	// Guidance is the decision's, and is absent once the request is over.
	call.Guidance
	// Marks are those that the call gave its caller, and that its answer gives again.
	Marks          []call.Mark        `json:"marks,omitempty"`
	Projections    []audit.Projection `json:"projections,omitempty"`
	Demands        []Demand           `json:"demands"`
	Approvals      []Vote             `json:"approvals"`
	Rejection      *Vote              `json:"rejection,omitzero"`
	Revocation     *Vote              `json:"revocation,omitzero"`
	Reconciliation *Reconciliation    `json:"reconciliation,omitzero"`
	// Vetoed says that a provider denied the call, and no person was asked.
	Vetoed bool `json:"vetoed,omitzero"`
	// Analysis is loaded with the arguments, and erased with them.
	Analysis *Analysis `json:"analysis,omitzero"`
	// Number rises from one request to the next.
	Number  int64     `json:"number"`
	Created time.Time `json:"created"`
	Ended   time.Time `json:"ended,omitzero"`
	// RanAt is when an identical call last ran, if that was in the hour before this request.
	RanAt time.Time `json:"ran_at,omitzero"`
	// Unsent counts the times that the approval was given back because its call could not be sent.
	Unsent int `json:"unsent,omitzero"`
	// Expires is when the present state ends by itself.
	Expires time.Time `json:"expires"`
	// Digest is the keyed digest of the call, as in the audit log.
	Digest string `json:"digest"`
	// Call is the id of the call that spent the approval.
	Call string `json:"call,omitzero"`
	// Definition is the id of the tool's changed definition, if the request waits for nothing else.
	Definition string `json:"definition,omitzero"`

	// Binding says that a new identical call joins this request.
	Binding bool `json:"-"`
	// Seq is the audit event of the last change of state.
	Seq  int64 `json:"-"`
	size int64
}

// New returns a pending request for c, which d sent to review.
func New(id, digest string, c *call.Call, d call.Decision, now time.Time) *Request {
	r := Unasked(id, digest, c, now)
	r.State, r.Binding, r.Expires = Pending, true, now.Add(pendingLife)
	r.Arguments, r.Preview, r.PreviewDigest = c.Input().Raw(), d.Preview.Raw(), previewDigest(d)
	r.Demands, r.Guidance = demandsOf(d), d.Guidance
	size := len(r.Arguments) + len(r.Preview)
	for _, demand := range r.Demands {
		size += len(demand.Detail)
		if demand.Grant != nil {
			demand.Grant.Scope = scope(c, demand)
		}
	}
	for _, p := range d.Projections {
		size += len(p.JSON)
		r.Projections = append(r.Projections, audit.Projection{Rule: p.Rule, Value: p.JSON})
	}
	r.size = int64(size)
	return r
}

// Unasked returns a request with no demands, ready to be reserved. It binds no other call.
func Unasked(id, digest string, c *call.Call, now time.Time) *Request {
	return &Request{
		ID: id, Digest: digest, Created: now,
		Principal: c.Caller.Principal, Client: c.Caller.Client, Kind: c.Kind, Server: c.Server, Tool: c.Name,
	}
}

func previewDigest(d call.Decision) string {
	if !d.Preview.Exists() {
		return ""
	}
	return call.Digest(d.Preview.Digest()).String()
}

// Shows reports whether r's preview is the one on which d rests.
func (r *Request) Shows(d call.Decision) bool { return r.PreviewDigest == previewDigest(d) }

// Challenge returns what a passkey signs to approve r: a digest of its id, call, preview and demands.
func (r *Request) Challenge() []byte {
	sum := call.DigestOf([]byte("tollgate approval"), []byte(r.ID), []byte(r.Digest), []byte(r.PreviewDigest), call.Marshal(terms(r.Demands)))
	return sum[:]
}

// Vetoed returns the rejected request that stands for a provider's objection to c, about which no person is asked. It keeps none of the arguments.
func Vetoed(id, digest, provider string, c *call.Call, d call.Decision, now time.Time) *Request {
	r := New(id, digest, c, d, now)
	r.Arguments, r.Preview, r.size = nil, nil, 0
	r.Rejection = &Vote{Reviewer: Reviewer{Name: "provider:" + provider}, Time: now}
	r.State, r.Vetoed, r.Ended, r.Expires = Rejected, true, now, now.Add(r.ttl())
	return r
}
