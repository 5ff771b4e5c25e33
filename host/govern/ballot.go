package govern

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// ballot is a proposal in the form of a request, whose rules on who may approve are then the same.
//
// It needs what the config asks of a ratification. It also needs what each rule that it would replace asks of an approval,
// or removing that rule would be an easier way to run a call than approving it. The proposer counts toward those.
func (d Desk) ballot(t stored.Table, v *stored.Version, set stored.Set) *review.Request {
	r := &review.Request{State: review.Pending, Principal: v.ProposedBy, Demands: []review.Demand{demand("stored.ratify", d.Config.Stored.Ratify)}}
	for _, earlier := range v.Ratifications {
		if v.ProposedByThem(earlier.Reviewer) {
			r.Principal = earlier.Name
		}
		if who, listed := identity.Today(d.Config, earlier.Reviewer); listed && !earlier.TokenReplaced(t.Key, who) { // a proposal may wait for months
			earlier.Reviewer = who
			r.Approvals = append(r.Approvals, earlier)
		}
	}
	for _, old := range set.Standing(v.Path, t.Now) {
		for _, rule := range d.rulesOf(old) {
			if terms := rule.Review; !rule.Monitor && (terms.Role != "" || terms.Approvers > 1 || terms.Passkey) && d.Config.CanMeet(terms) {
				inherited := demand(rule.Name, terms)
				inherited.Self = true
				r.Demands = append(r.Demands, inherited)
			}
		}
	}
	return r
}

// cast adds a vote. Where the terms have eased until the earlier votes meet them, that of anyone who could have given one completes them.
func cast(ballot *review.Request, vote review.Vote) error {
	if len(ballot.Unmet()) > 0 {
		return ballot.Approve(vote)
	}
	others := slices.DeleteFunc(ballot.Approvals, func(earlier review.Vote) bool { return earlier.Name == vote.Name })
	ballot.Approvals = nil
	err := ballot.Approve(vote)
	ballot.Approvals = append(others, vote)
	return err
}

func demand(rule string, terms config.Review) review.Demand {
	d := review.Demand{Rule: rule, Approvers: max(1, terms.Approvers), NeedsReason: terms.NeedsReason, Passkey: terms.Passkey}
	if terms.Role != "" {
		d.Roles = []string{terms.Role}
	}
	return d
}

// rulesOf reads a ratified version's rules without its modules, to look at and not to run.
func (d Desk) rulesOf(v *stored.Version) []*config.Rule {
	source := config.Source{Name: v.Name, Text: v.Text, Ratified: true}
	for _, m := range v.Modules {
		source.Modules = append(source.Modules, config.Module{Name: m.Name})
	}
	if p, _ := d.Config.ReadPolicy(source); p != nil { // one with a fault denies every call until it is replaced
		return p.Rules
	}
	return nil
}
