package review

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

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

// First returns the demand of the first rule that asked for review, or the zero Demand.
func (r *Request) First() Demand {
	if len(r.Demands) == 0 {
		return Demand{}
	}
	return r.Demands[0]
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

// meetsAdvised reports whether the reviews that providers asked of r are still on their rules' terms.
func (r *Request) meetsAdvised(d call.Decision) bool {
	for _, consult := range d.Consults {
		asked := demandsOf(call.Decision{Demands: []call.Demand{consult.Demand}})[0]
		if slices.ContainsFunc(r.Demands, func(met Demand) bool { return met.Rule == asked.Rule && !met.meets(asked) }) {
			return false
		}
	}
	return true
}

// CheckReason refuses a vote that lacks the reason which d asks for.
func (d Demand) CheckReason(v Vote) error {
	if d.NeedsReason && strings.TrimSpace(v.Reason) == "" {
		return fmt.Errorf("%w, says rule %q: give one", ErrReason, d.Rule)
	}
	return nil
}

func (d Demand) errRole() error {
	return fmt.Errorf("%w: rule %q needs someone who holds %q", ErrRole, d.Rule, d.Roles)
}
