package console

import (
	"maps"
	"slices"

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
			if terms := r.Review; !r.Monitor && r.Triggered([]string{m.Token}) != nil {
				demands = append(demands, review.Demand{
					Rule: r.Name, Roles: rolesOf(cfg, r), Approvers: terms.Approvers, Self: terms.Self, NeedsReason: terms.NeedsReason, Passkey: terms.Passkey,
				})
			}
		}
		return demands
	})
}

// rolesOf returns each role that a rule or its policy may demand of some call.
func rolesOf(cfg *config.Config, r *config.Rule) []string {
	roles := []string{r.Review.Role}
	switch use := r.Policy; {
	case use == nil:
	case !use.Standard: // it may name any
		roles = slices.AppendSeq(roles, maps.Keys(cfg.RoleGroups))
		for _, reviewer := range cfg.Reviewers {
			roles = append(roles, reviewer.Roles...)
		}
	case use.Entry == "risk":
		for tier := range jsontree.MustParse(string(use.Settings)).Get("tiers").Children() {
			roles = append(roles, tier.Get("role").AsString())
		}
	}
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return role == "" })
}
