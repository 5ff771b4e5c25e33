// Package review holds the requests that wait for a person, and the rules by which they change.
//
//	pending ──→ approved ⇄ executing ──→ executed, failed, unknown_outcome
//	   │           └──→ expired, void
//	   └──→ rejected, expired, void
//
// A request is executing at most once at a time, and goes back to approved only if its call was never sent.
// At most one request binds the calls with a given digest. A row that was not written with the key is never believed.
package review

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// A State is where a request stands.
type State string

// The states.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Rejected  State = "rejected"
	Expired   State = "expired"
	Void      State = "void" // the rules came to ask for more than it did
	Executing State = "executing"
	Executed        = State(call.Executed)
	Failed          = State(call.Failed)
	Unknown         = State(call.Unknown)
)

const (
	pendingLife = 4 * time.Hour
	defaultTTL  = 15 * time.Minute
	// Lease is how long a request stays executing without word from its process.
	Lease = 5 * time.Minute
	// linger is how long a request that is over stays, for those who had joined it to learn how it ended.
	linger = 5 * time.Minute
)

// A Request asks people whether one call may run.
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
	Demands   []Demand       `json:"demands"`
	Approvals []Vote         `json:"approvals"`
	Rejection *Vote          `json:"rejection,omitzero"`
	Created   time.Time      `json:"created"`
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
	Rule      string   `json:"rule"`
	Digest    string   `json:"digest"`
	Reason    string   `json:"reason"`
	Detail    string   `json:"detail,omitzero"` // for reviewers only
	Roles     []string `json:"roles"`
	Approvers int      `json:"approvers"`
	TTL       Duration `json:"ttl"`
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
	arguments := c.Input().Raw()
	size := len(arguments)
	for _, demand := range d.Demands {
		size += len(demand.Detail)
	}
	return &Request{
		ID: id, State: Pending, Binding: true, Digest: digest,
		Principal: c.Caller.Principal, Client: c.Caller.Client, Kind: c.Kind, Server: c.Server, Tool: c.Name,
		Arguments: arguments, size: int64(size),
		Demands: demandsOf(d), Created: now, Expires: now.Add(pendingLife),
	}
}

// demandsOf never returns terms that nobody has to meet.
func demandsOf(d call.Decision) (demands []Demand) {
	asked := d.Demands
	if len(asked) == 0 {
		asked = []call.Demand{{Rule: d.Rule, Reason: d.Reason, TTL: defaultTTL}}
	}
	for _, a := range asked {
		demands = append(demands, Demand{a.Rule, a.Digest.String(), a.Reason, a.Detail, a.Roles, max(a.Approvers, 1), Duration{a.TTL}})
	}
	return demands
}

// Covers reports whether an approval of r meets all that d asks for.
func (r *Request) Covers(d call.Decision) bool {
	if d.Verdict != call.Review {
		return d.Verdict == call.Allow
	}
	for _, asked := range demandsOf(d) {
		if !slices.ContainsFunc(r.Demands, func(met Demand) bool {
			return met.Digest == asked.Digest && met.Approvers >= asked.Approvers && holdsAll(met.Roles, asked.Roles)
		}) {
			return false
		}
	}
	return true
}

func (r *Request) ttl() time.Duration {
	ttl := r.Demands[0].TTL.Duration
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
		r.State, r.Expires = Unknown, now.Add(max(r.ttl(), linger)) // still binding, so that a retry hears of it
	case r.Open():
		r.End(Expired, now)
	case r.Binding:
		r.End(r.State, now)
	default:
		return false
	}
	return true
}

// End leaves r in a last state, and frees identical calls from it.
func (r *Request) End(state State, now time.Time) {
	r.State, r.Binding, r.Expires = state, false, now.Add(linger)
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
func (r *Request) Release() {
	r.State, r.Call, r.Expires = Approved, "", r.Approvals[len(r.Approvals)-1].Time.Add(r.ttl())
}
