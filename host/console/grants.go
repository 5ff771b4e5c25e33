package console

import (
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

type grantBody struct {
	review.Grant
	ValuesText string `json:"values_text"`
}

func (c *Console) presentGrant(g review.Grant) grantBody {
	g.Demand = c.blinded(g.Demand)
	return grantBody{g, string(call.Marshal(g.Values))}
}

func (c *Console) listGrants(v *visit) (any, error) {
	grants, err := c.ledger.Grants(v.Context())
	listed := make([]grantBody, len(grants))
	for i, g := range grants {
		listed[i] = c.presentGrant(g)
	}
	return map[string]any{"grants": listed}, err
}

func (c *Console) revokeGrant(v *visit, body reasonBody) (any, error) {
	g, err := c.ledger.RevokeGrant(v.Context(), v.PathValue("id"), v.who, body.Reason)
	return c.presentGrant(g), err
}
