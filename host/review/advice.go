package review

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// Vetoed returns the rejected request that stands for a provider's objection to c, about which no person is asked. It keeps none of the arguments.
func Vetoed(id, digest, provider string, c *call.Call, d call.Decision, now time.Time) *Request {
	r := New(id, digest, c, d, now)
	r.Arguments, r.Preview, r.size = nil, nil, 0
	r.Rejection = &Vote{Reviewer: Reviewer{Name: "provider:" + provider}, Time: now}
	r.State, r.Vetoed, r.Ended, r.Expires = Rejected, true, now, now.Add(r.ttl())
	return r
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
