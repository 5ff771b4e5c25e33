package policy

import "github.com/tollgate-mcp/tollgate/host/call"

// consult notes in d that the vote's rule names a provider. It is of no account unless the rules allow the call.
func (v *Vote) consult(d *call.Decision) {
	if v.rule == nil || v.rule.Provider == nil || v.Verdict < call.Allow {
		return
	}
	asking := *v
	asking.Verdict = call.Review
	consult := call.Consult{Provider: v.rule.Provider.Name, Projection: v.JSON, Demand: asking.demand(), Fallback: v.rule.Fallback, Monitor: v.Monitor}
	if consult.Projection == nil {
		consult.Projection = []byte("{}")
	}
	d.Consults = append(d.Consults, consult)
}

// providersToAsk names those whom a real call would now be put to, and who could tighten d.
func providersToAsk(d call.Decision) (names []string) {
	for _, consult := range d.Consults {
		if d.NeedsAdvice() && !consult.Monitor {
			names = append(names, consult.Provider)
		}
	}
	return names
}
