package console

import (
	"net/http"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/pin"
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
	answer := map[string]any{"default": cfg.Default, "principals": principals(cfg)}
	if whole, err := loader.AddStored(c.ledger, cfg, ""); err != nil {
		answer["fault"] = err.Error()
	} else {
		cfg = whole
	}
	var servers []string
	for _, s := range cfg.Servers {
		servers = append(servers, s.Name)
	}
	var rules []rule
	for _, r := range cfg.Rules {
		rules = append(rules, ruleOf(r))
	}
	answer["rules"], answer["servers"] = rules, servers
	return answer, nil
}

type changesBody struct {
	Changes []*pin.Change `json:"changes"`
}

func (c *Console) listChanges(v *visit) (any, error) {
	changes, err := c.ledger.Changes(v.Context())
	return changesBody{changes}, err
}

type acceptBody struct {
	IDs    []string `json:"ids"`
	Reason string   `json:"reason"`
}

// An Acceptance holds the changes that were accepted, and the ids of the requests that waited for nothing else.
type Acceptance struct {
	Accepted []*pin.Change `json:"accepted"`
	Approved []string      `json:"approved"`
}

func (c *Console) acceptChanges(v *visit) (any, error) {
	var body acceptBody
	if err := v.readDecision(&body, &body.Reason); err != nil {
		return nil, err
	}
	changes, err := c.ledger.Changes(v.Context())
	if err != nil {
		return nil, err
	}
	slices.Sort(body.IDs)
	ids := slices.Compact(body.IDs)
	changes = slices.DeleteFunc(changes, func(p *pin.Change) bool { _, named := slices.BinarySearch(ids, p.ID); return !named })
	switch {
	case len(ids) == 0:
		return nil, errorf(http.StatusBadRequest, "no change is named: give the id of each that you have read")
	case len(changes) < len(ids):
		return nil, errorf(http.StatusConflict, "not all of these changes are waiting, so none was accepted: list them again")
	}
	approved, err := c.ledger.Accept(v.Context(), changes, v.who, body.Reason)
	return Acceptance{changes, approved}, err
}
