package console

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/review"
)

type marksBody struct {
	Marks []review.Mark `json:"marks"`
}

func (c *Console) listMarks(v *visit) (any, error) {
	marks, err := c.ledger.Marks(v.Context())
	return marksBody{marks}, err
}

func (c *Console) clearMark(v *visit, body reasonBody) (any, error) {
	cfg, err := loader.AddStored(c.ledger, c.door.Config(), "")
	if err != nil {
		return nil, err
	}
	return c.ledger.ClearMark(v.Context(), v.PathValue("id"), review.Vote{Reviewer: v.who, Reason: body.Reason}, func(m review.Mark) (demands []review.Demand) {
		for _, r := range slices.Concat(cfg.Rules, cfg.Elsewhere) {
			if !r.Monitor && r.Triggered([]string{m.Token}) != nil {
				demands = append(demands, utmostDemand(r))
			}
		}
		return demands
	})
}

// utmostDemand returns all that a rule or its policy may demand of some call.
func utmostDemand(r *config.Rule) review.Demand {
	terms := r.Review
	d := review.Demand{Rule: r.Name, Roles: []string{terms.Role}, Approvers: terms.Approvers, Self: terms.Self, NeedsReason: terms.NeedsReason, Passkey: terms.Passkey}
	switch use := r.Policy; {
	case use == nil:
	case !use.Standard:
		d.Approvers = abi.MaxApprovers
	case use.Entry == "risk":
		for tier := range jsontree.MustParse(string(use.Settings)).Get("tiers").Children() {
			d.Roles = append(d.Roles, tier.Get("role").AsString())
		}
	}
	slices.Sort(d.Roles)
	d.Roles = slices.DeleteFunc(slices.Compact(d.Roles), func(role string) bool { return role == "" })
	return d
}
