package policy

import (
	"cmp"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// DefaultTTL is how long an approval lives if neither rule nor policy says.
const DefaultTTL = 15 * time.Minute

// tally lets deny beat review, and review beat allow. If no rule speaks, the default does, and so it does for a token that no rule covers.
func (p *Plan) tally(q *call.Question, votes []Vote) call.Decision {
	d := call.Decision{Verdict: call.Pass, RuleSet: p.set.Digest, Edition: p.set.Edition, Preview: q.Preview, Basis: p.basisOf(q, votes)}
	spoken := call.Pass    // the strictest vote that may take the place of the default
	rated := call.Pass + 1 // the verdict of the rule whose risk counts
	for i := range votes {
		vote := &votes[i]
		if vote.consult(&d); vote.Monitor {
			d.Monitored = append(d.Monitored, call.Monitored{Rule: vote.Rule, Verdict: vote.Verdict, Code: vote.Code})
			continue
		}
		if vote.Verdict < d.Verdict {
			d.Verdict, d.Rule, d.Code, d.Reason = vote.Verdict, vote.Rule, vote.Code, vote.reason()
		}
		if p.decides(vote.rule) {
			spoken = min(spoken, vote.Verdict)
		}
		if vote.Verdict == call.Review {
			d.Demands = append(d.Demands, vote.demand())
		}
		if d.Marks = vote.appendMarks(d.Marks); vote.Risk != nil && vote.Verdict < rated {
			d.Risk, rated = vote.Risk, vote.Verdict
		}
		if vote.JSON != nil {
			d.Projections = append(d.Projections, call.Projection{Rule: vote.Rule, JSON: vote.JSON})
		}
	}
	tokens := tokensOf(q, votes)
	d.Tokens, d.Uncovered = plain(tokens), plain(p.uncovered(q.Caller, tokens))
	if spoken == call.Pass || d.Uncovered != nil && p.set.Default < spoken {
		p.addDefault(&d)
	}
	if d.Verdict == call.Deny {
		d.Demands, d.Marks = nil, nil
	}
	if d.Verdict != call.Allow {
		d.Fallback = fallbackOf(d.Verdict, votes)
	}
	return d
}

// addDefault counts the default as one more vote.
func (p *Plan) addDefault(d *call.Decision) {
	verdict, reason := p.set.Default, noMatch[p.set.Default]
	if d.Uncovered != nil {
		reason = "no rule covers these tokens of the call: " + listTokens(d.Uncovered)
	}
	if verdict < d.Verdict {
		d.Verdict, d.Rule, d.Code, d.Reason = verdict, DefaultRule, call.CodeNoMatch, reason
	}
	if verdict == call.Review {
		d.Demands = append(d.Demands, call.Demand{Rule: DefaultRule, Reason: reason, Approvers: 1, TTL: DefaultTTL})
	}
}

var (
	noMatch = [...]string{
		call.Deny:   "no rule allows this call",
		call.Review: "no rule decides this call, so a person must",
		call.Allow:  "no rule forbids this call",
	}
	unexplained = [...]string{
		call.Deny:   "the rule forbids this call",
		call.Review: "the rule asks for a person's approval",
		call.Allow:  "the rule allows this call",
	}
)

func (v *Vote) reason() string {
	if v.Reason == "" && v.Triggered != nil {
		return unexplained[v.Verdict] + ", because of " + listTokens(v.Triggered)
	}
	return cmp.Or(v.Reason, unexplained[v.Verdict])
}

// demand joins the terms of the rule and of its policy, so that neither can loosen the other's.
func (v *Vote) demand() call.Demand {
	terms := v.rule.Review
	demand := call.Demand{
		Rule: v.Rule, Digest: v.rule.Digest, Reason: v.reason(),
		Approvers: max(1, terms.Approvers, v.Approvers),
		TTL:       cmp.Or(min(terms.TTL, v.TTL), terms.TTL, v.TTL, DefaultTTL),
		Self:      terms.Self, NeedsReason: terms.NeedsReason, Passkey: terms.Passkey, Grant: terms.Grant,
	}
	if terms.Role != "" {
		demand.Roles = append(demand.Roles, terms.Role)
	}
	if v.Role != "" && v.Role != terms.Role {
		demand.Roles = append(demand.Roles, v.Role)
	}
	return demand
}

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

// basisOf returns what the ledger must find true of earlier calls for these votes to stand, or nil if nothing.
func (p *Plan) basisOf(q *call.Question, votes []Vote) (basis *call.Basis) {
	if p.readsMarks {
		basis = &call.Basis{ReadsMarks: true, Past: call.Past{Marks: q.Marks}}
	}
	for i := range votes {
		vote := &votes[i]
		if vote.charges == nil {
			continue
		}
		if basis == nil {
			basis = new(call.Basis)
		}
		if basis.Charges = append(basis.Charges, vote.charges...); vote.exceeded {
			basis.Exceeded = append(basis.Exceeded, vote.Rule)
		}
	}
	return basis
}
