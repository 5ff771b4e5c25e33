package review

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// GrantTerms are how far a rule lets one approval reach.
type GrantTerms struct {
	For  Duration `json:"for"`
	Same []string `json:"same"`
	// Scope is equal for the calls that one grant would answer. It is empty if none can be made of this call.
	Scope string `json:"scope,omitzero"`
}

// A Grant answers one rule's review, for a while, for calls like one that was approved.
type Grant struct {
	ID        string `json:"id"`
	Request   string `json:"request"`
	Principal string `json:"principal"`
	Kind      string `json:"kind"`
	Server    string `json:"server"`
	Tool      string `json:"tool"`
	// Demand is the one that the approvals met.
	Demand Demand `json:"demand"`
	// Values holds the arguments that must stay the same, by their pointers. One that must stay absent is left out.
	Values    map[string]jsontext.Value `json:"values"`
	Approvals []Vote                    `json:"approvals"`
	Created   time.Time                 `json:"created"`
	Expires   time.Time                 `json:"expires"`
}

// Grantable reports whether every rule that asked for review permits a grant.
func (r *Request) Grantable() bool {
	return len(r.Demands) > 0 && !slices.ContainsFunc(r.Demands, func(d Demand) bool { return d.Grant == nil || d.Grant.Scope == "" })
}

// Granted reports whether r is approved, and all of its approvers asked for a grant.
func (r *Request) Granted() bool {
	return r.State == Approved && !slices.ContainsFunc(r.Approvals, func(v Vote) bool { return !v.Grant })
}

// Grants returns one grant for each demand of a request that is Granted, and has its arguments.
func (r *Request) Grants(newID func() string, now time.Time) (grants []Grant) {
	arguments := jsontree.MustParse(string(r.Arguments))
	for _, d := range r.Demands {
		d.Reason, d.Detail = "", ""
		g := Grant{
			ID: newID(), Request: r.ID, Principal: r.Principal, Kind: r.Kind, Server: r.Server, Tool: r.Tool,
			Demand: d, Values: map[string]jsontext.Value{}, Approvals: r.Approvals, Created: now, Expires: now.Add(d.Grant.For.Duration),
		}
		for _, pointer := range d.Grant.Same {
			if v, _ := at(arguments, pointer); v.Exists() {
				g.Values[pointer] = v.Raw()
			}
		}
		grants = append(grants, g)
	}
	return grants
}

// scope covers the principal, the definition, the rule and the values that must stay the same.
func scope(c *call.Call, d Demand) string {
	parts := [][]byte{[]byte(c.Caller.Principal), c.Target.Digest[:], c.Profile[:], []byte(d.Digest)}
	for _, pointer := range d.Grant.Same {
		v, ok := at(c.Input(), pointer)
		if !ok {
			return ""
		}
		var sum call.Digest
		if v.Exists() {
			sum = v.Digest()
		}
		parts = append(parts, sum[:])
	}
	return call.DigestOf(parts...).String()
}

// at follows a pointer. It reports false where a server might find a value and it does not:
// under a name in another case, or inside something other than an object.
func at(v jsontree.Value, pointer string) (_ jsontree.Value, ok bool) {
	for name := range jsontext.Pointer(pointer).Tokens() {
		if !v.Exists() {
			break
		}
		inner, _, err := v.Lookup([]byte(name))
		if err != nil || !inner.Exists() && v.Kind() != jsontree.Object {
			return inner, false
		}
		v = inner
	}
	return v, true
}
