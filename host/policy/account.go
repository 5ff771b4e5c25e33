package policy

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// An Account is a decision laid out for a person. Its text comes from agents and plugins.
type Account struct {
	Verdict call.Verdict  `json:"verdict"`
	Rule    string        `json:"rule"`
	Code    call.Code     `json:"code"`
	Reason  string        `json:"reason"`
	Review  []Terms       `json:"review,omitempty"`
	Rules   []VoteAccount `json:"rules"`
	// Providers were not asked, and could tighten the verdict of a real call.
	Providers []string `json:"providers,omitempty"`
	call.Guidance
	// Past is what the rules were told of earlier calls, and Gives the marks that the caller gets if the call runs.
	call.Past
	Gives []call.Mark `json:"gives_marks,omitempty"`
}

// Terms is what one rule asks of an approval.
type Terms struct {
	Rule        string   `json:"rule"`
	Roles       []string `json:"roles"`
	Approvers   int      `json:"approvers"`
	TTL         string   `json:"ttl"`
	Self        bool     `json:"self,omitzero"`
	NeedsReason bool     `json:"needs_reason,omitzero"`
	Passkey     bool     `json:"passkey,omitzero"`
	// GrantFor is set if an approval may become a grant, for calls with the same values at GrantSame.
	GrantFor  string   `json:"grant_for,omitzero"`
	GrantSame []string `json:"grant_same,omitempty"`
}

// A VoteAccount is one rule's vote, and what its plugins did to reach it.
type VoteAccount struct {
	VoteSummary
	Fallback jsontext.Value `json:"fallback,omitzero"`
	// Charge is what this call would add toward the limit.
	Charge string `json:"charge,omitzero"`
	wasm.Trace
}

// A VoteSummary is as much of a vote as a reviewer is shown: a trace would show the settings that a plugin read.
type VoteSummary struct {
	Rule      string         `json:"rule"`
	Verdict   call.Verdict   `json:"verdict"`
	Code      call.Code      `json:"code,omitzero"`
	Reason    string         `json:"reason,omitzero"`
	Monitor   bool           `json:"monitor,omitzero"`
	Fuel      uint64         `json:"fuel"`
	Risk      jsontext.Value `json:"risk,omitzero"`
	Tokens    []string       `json:"tokens,omitempty"`
	Triggered []string       `json:"matched_triggers,omitempty"`
	// Limit is the rule's in words.
	Limit      string         `json:"limit,omitzero"`
	Projection jsontext.Value `json:"projection,omitzero"`
}

// Poll is Judge, with every vote. If trace is set, they hold what each plugin read.
func (p *Plan) Poll(ctx context.Context, q *call.Question, trace bool) (call.Decision, []Vote) {
	votes := p.poll(ctx, q, nil, trace)
	return p.tally(q, votes), votes
}

// NewAccount lays out a decision and its votes.
func NewAccount(d call.Decision, votes []Vote) Account {
	account := Account{Verdict: d.Verdict, Rule: d.Rule, Code: d.Code, Reason: d.Reason, Guidance: d.Guidance, Gives: d.Marks}
	if d.Basis != nil {
		account.Past = d.Basis.Past
	}
	if d.Verdict == call.Allow {
		account.Providers = d.Providers()
	}
	for _, demand := range d.Demands {
		terms := Terms{
			Rule: demand.Rule, Roles: demand.Roles, Approvers: demand.Approvers, TTL: demand.TTL.String(),
			Self: demand.Self, NeedsReason: demand.NeedsReason, Passkey: demand.Passkey,
		}
		if grant := demand.Grant; grant != nil {
			terms.GrantFor, terms.GrantSame = grant.For.String(), grant.Same
		}
		account.Review = append(account.Review, terms)
	}
	for _, vote := range votes {
		account.Rules = append(account.Rules, vote.account())
	}
	return account
}

func (v *Vote) account() VoteAccount {
	account := VoteAccount{VoteSummary: VoteSummary{
		Rule: v.Rule, Verdict: v.Verdict, Code: v.Code, Reason: v.Reason, Monitor: v.Monitor,
		Fuel: v.Fuel, Risk: v.Risk, Tokens: v.Tokens, Triggered: v.Triggered, Projection: v.JSON,
	}}
	if v.fallback != nil {
		account.Fallback = call.Marshal(v.fallback)
	}
	if v.charges != nil {
		var sum call.Amount
		for _, charge := range v.charges {
			sum = sum.Plus(charge.Amount)
		}
		account.Limit, account.Charge = v.rule.Limit.String(), sum.String()
	}
	if v.Trace != nil {
		account.Trace = *v.Trace
	}
	return account
}
