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
	"slices"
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

const (
	pendingLife = 4 * time.Hour
	defaultTTL  = 15 * time.Minute
	// Lease is how long a request stays executing without word from its process.
	Lease = 5 * time.Minute
	// outcomeLife is how long after its end a request keeps its answer and its idempotency keys.
	outcomeLife = 24 * time.Hour
	// HistoryLife is how long after its end a request is listed.
	HistoryLife = 30 * 24 * time.Hour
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

// A Demand is one rule's terms, as they were when the request was opened.
type Demand struct {
	Rule        string      `json:"rule"`
	Digest      string      `json:"digest"`
	Reason      string      `json:"reason"`
	Detail      string      `json:"detail,omitzero"` // for reviewers only
	Roles       []string    `json:"roles"`
	Approvers   int         `json:"approvers"`
	TTL         Duration    `json:"ttl"`
	Self        bool        `json:"self,omitzero"`
	NeedsReason bool        `json:"needs_reason,omitzero"`
	Passkey     bool        `json:"passkey,omitzero"`
	Grant       *GrantTerms `json:"grant,omitzero"`
}

// meets reports whether an approval on d's terms is one on those that are asked for.
func (d Demand) meets(asked Demand) bool {
	return d.Digest == asked.Digest && d.Approvers >= asked.Approvers && d.TTL.Duration <= asked.TTL.Duration && holdsAll(d.Roles, asked.Roles) &&
		(asked.Self || !d.Self) && (d.NeedsReason || !asked.NeedsReason) && (d.Passkey || !asked.Passkey)
}

// A Duration is written as text such as "15m0s".
type Duration struct{ time.Duration }

// MarshalText writes d as String does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reverses MarshalText.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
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

// demandsOf never returns terms that nobody has to meet.
func demandsOf(d call.Decision) (demands []Demand) {
	asked := d.Demands
	if len(asked) == 0 {
		asked = []call.Demand{{Rule: d.Rule, Reason: d.Reason, TTL: defaultTTL}}
	}
	for _, a := range asked {
		demand := Demand{
			Rule: a.Rule, Digest: a.Digest.String(), Reason: a.Reason, Detail: a.Detail, Roles: a.Roles,
			Approvers: max(a.Approvers, 1), TTL: Duration{a.TTL}, Self: a.Self, NeedsReason: a.NeedsReason, Passkey: a.Passkey,
		}
		if a.Grant != nil {
			demand.Grant = &GrantTerms{For: Duration{a.Grant.For}, Same: a.Grant.Same}
		}
		demands = append(demands, demand)
	}
	return demands
}

func previewDigest(d call.Decision) string {
	if !d.Preview.Exists() {
		return ""
	}
	return call.Digest(d.Preview.Digest()).String()
}

// Covers reports whether an approval of r meets all that d asks for.
func (r *Request) Covers(d call.Decision) bool {
	if d.Verdict != call.Review {
		return d.Verdict == call.Allow && r.meetsAdvised(d)
	}
	for _, asked := range demandsOf(d) {
		if !slices.ContainsFunc(r.Demands, func(met Demand) bool { return met.meets(asked) }) {
			return false
		}
	}
	return true
}

// Shows reports whether r's preview is the one on which d rests.
func (r *Request) Shows(d call.Decision) bool { return r.PreviewDigest == previewDigest(d) }

// Challenge returns what a passkey signs to approve r: a digest of its id, call, preview and demands.
func (r *Request) Challenge() []byte {
	sum := call.DigestOf([]byte("tollgate approval"), []byte(r.ID), []byte(r.Digest), []byte(r.PreviewDigest), call.Marshal(terms(r.Demands)))
	return sum[:]
}

// terms returns the demands without the text that may quote arguments.
func terms(demands []Demand) (bare []Demand) {
	for _, d := range demands {
		d.Reason, d.Detail = "", ""
		if d.Grant != nil {
			d.Grant = &GrantTerms{For: d.Grant.For, Same: d.Grant.Same}
		}
		bare = append(bare, d)
	}
	return bare
}

// First returns the demand of the first rule that asked for review, or the zero Demand.
func (r *Request) First() Demand {
	if len(r.Demands) == 0 {
		return Demand{}
	}
	return r.Demands[0]
}

// Started reports whether r's call is running, has run or may have.
func (r *Request) Started() bool { return r.Call != "" }

// HoldsKey reports whether an idempotency key still stands for r. One whose call never ran, and never will, is free again.
func (r *Request) HoldsKey() bool { return r.Binding || r.Started() && !r.archived() }

func (r *Request) ttl() time.Duration {
	ttl := r.First().TTL.Duration
	for _, d := range r.Demands {
		ttl = min(ttl, d.TTL.Duration)
	}
	return ttl
}

// Open reports whether r's call may yet run, or is running.
func (r *Request) Open() bool {
	return r.State == Pending || r.State == Approved || r.State == Executing
}

// Due reports whether the present state has run out, which it has at the very instant.
func (r *Request) Due(now time.Time) bool { return !now.Before(r.Expires) }

// Age moves a request that is due to its next state. It reports false if there is none, and r is to be deleted.
func (r *Request) Age(now time.Time) bool {
	switch {
	case r.State == Executing:
		r.State, r.Ended, r.Expires = Unknown, now, now.Add(max(r.ttl(), Lease)) // still binding, so that a retry hears of it
	case r.Open():
		r.End(Expired, now)
	case r.Binding || now.Before(r.Ended.Add(outcomeLife)):
		r.End(r.State, now)
	case len(r.Demands) > 0 && now.Before(r.Ended.Add(HistoryLife)):
		r.Expires = r.Ended.Add(HistoryLife)
	default:
		return false
	}
	return true
}

// End leaves r in a last state, and frees identical calls from it.
func (r *Request) End(state State, now time.Time) {
	if r.Ended.IsZero() {
		r.Ended = now
	}
	r.State, r.Binding, r.Expires = state, false, r.Ended.Add(outcomeLife)
}

// archived reports whether r is kept only to be listed.
func (r *Request) archived() bool {
	return !r.Open() && !r.Binding && r.Expires.After(r.Ended.Add(outcomeLife))
}

// Rewind keeps r from gaining time when the clock is set back. How long an approval has lived is then in doubt, so it is due.
func (r *Request) Rewind(by time.Duration, now time.Time) {
	if r.Expires = r.Expires.Add(-by); r.State == Approved {
		r.Expires = now
	}
	if !r.Ended.IsZero() {
		r.Ended = r.Ended.Add(-by)
	}
}

// Reserve spends the approval on the call with the given id, or begins another round of that call.
func (r *Request) Reserve(callID string, now time.Time) {
	r.State, r.Call, r.Expires = Executing, callID, now.Add(Lease)
}

// Extend keeps a request executing until at least the given time.
func (r *Request) Extend(until time.Time) {
	if until.After(r.Expires) {
		r.Expires = until
	}
}

// Release gives back an approval whose call was never sent. It gains no time by that.
func (r *Request) Release(now time.Time) {
	if r.Call = ""; len(r.Approvals) == 0 {
		r.End(Void, now)
		return
	}
	approved := r.Approvals[len(r.Approvals)-1].Time
	if r.State, r.Expires = Approved, approved.Add(r.ttl()); now.Before(approved) {
		r.Expires = now // the clock was set back
	}
	r.Unsent++
}

// LastChance returns a time after which no copy of r's row, however old, could let a call run.
func (r *Request) LastChance() time.Time { return r.Created.Add(pendingLife + r.ttl()) }
