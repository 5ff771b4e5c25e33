package policy

import "github.com/tollgate-mcp/tollgate/host/call"

// consult notes in d that the vote's rule matches and names a provider. The ledger says whether that is asked.
func (v *Vote) consult(d *call.Decision) {
	if v.rule == nil || v.rule.Provider == nil || v.Verdict == call.Deny || v.rule.Limit != nil && !v.exceeded {
		return
	}
	asking := *v
	asking.Verdict = call.Review
	consult := call.Consult{Provider: v.rule.Provider.Name, Projection: v.JSON, Demand: asking.demand(), Fallback: v.rule.Fallback}
	if consult.Projection == nil {
		consult.Projection = []byte("{}")
	}
	if v.Monitor {
		d.Trials = append(d.Trials, consult)
	} else {
		d.Consults = append(d.Consults, consult)
	}
}
