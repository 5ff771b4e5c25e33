package console

import (
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// A rule is what a reviewer sees of one. Its fields are picked one by one, so that settings never get in.
type rule struct {
	Name          string        `json:"name"`
	Line          int           `json:"line"`
	Stored        string        `json:"stored,omitzero"`
	Servers       []string      `json:"servers,omitempty"`
	Principals    []string      `json:"principals,omitempty"`
	Tools         []string      `json:"tools,omitempty"`
	Resources     []string      `json:"resources,omitempty"`
	Prompts       []string      `json:"prompts,omitempty"`
	Except        []string      `json:"except,omitempty"`
	RequireScopes []string      `json:"require_scopes,omitempty"`
	Decision      *call.Verdict `json:"decision,omitzero"`
	Policy        string        `json:"policy,omitzero"`
	Projection    string        `json:"projection,omitzero"`
	Provider      string        `json:"provider,omitzero"`
	Review        terms         `json:"review,omitzero"`
	Monitor       bool          `json:"monitor,omitzero"`
	On            []string      `json:"on"`

	Triggers []string        `json:"triggers,omitempty"`
	Limit    string          `json:"limit,omitzero"`
	Tokens   []string        `json:"tokens,omitempty"`
	Lasts    review.Duration `json:"lasts,omitzero"`
	Fallback *call.Fallback  `json:"fallback,omitzero"`
}

type terms struct {
	Role        string             `json:"role,omitzero"`
	Approvers   int                `json:"approvers,omitzero"`
	TTL         review.Duration    `json:"ttl,omitzero"`
	Self        bool               `json:"self,omitzero"`
	NeedsReason bool               `json:"needs_reason,omitzero"`
	Passkey     bool               `json:"passkey,omitzero"`
	Grant       *review.GrantTerms `json:"grant,omitzero"`
}

func ruleOf(r *config.Rule) rule {
	texts := func(patterns []config.Pattern) (all []string) {
		for _, p := range patterns {
			all = append(all, p.Text)
		}
		return all
	}
	t := r.Review
	shown := rule{
		Name: r.Name, Line: r.At.Line, Stored: r.Stored, Servers: r.Servers, Principals: r.Principals, RequireScopes: r.RequireScopes, Monitor: r.Monitor,
		Tools: texts(r.Tools), Resources: texts(r.Resources), Prompts: texts(r.Prompts), Except: texts(r.Except),
		Review:   terms{t.Role, t.Approvers, review.Duration{Duration: t.TTL}, t.Self, t.NeedsReason, t.Passkey, nil},
		Triggers: r.Triggers, Limit: r.Limit.String(), Tokens: r.Tokens, Lasts: review.Duration{Duration: r.Lasts}, Fallback: r.Fallback,
	}
	if t.Grant != nil {
		shown.Review.Grant = &review.GrantTerms{For: review.Duration{Duration: t.Grant.For}, Same: t.Grant.Same}
	}
	if r.Policy != nil {
		shown.Policy = r.Policy.Name
	} else {
		shown.Decision = &r.Decision
	}
	if r.Provider != nil {
		shown.Provider = r.Provider.Name
	}
	if r.Projection != nil {
		shown.Projection = r.Projection.Name
	}
	if r.OnCall {
		shown.On = append(shown.On, "call")
	}
	if r.OnResult {
		shown.On = append(shown.On, "result")
	}
	return shown
}

func (c *Console) listRules(*visit) (any, error) {
	cfg := c.door.Config()
	answer := map[string]any{"default": cfg.Default, "principals": cfg.PrincipalNames(), "servers": cfg.ServerNames()}
	if whole, err := loader.AddStored(c.ledger, cfg, ""); err != nil {
		answer["fault"] = err.Error()
	} else {
		cfg = whole
	}
	var rules []rule
	for _, r := range cfg.Rules {
		rules = append(rules, ruleOf(r))
	}
	answer["rules"] = rules
	return answer, nil
}
