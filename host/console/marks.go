package console

import (
	"context"
	"net/url"
	"slices"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/review"
)

const tokensRemedy = "give tokens as a list of at most 64 strings, of 1 to 256 bytes each"

func fitTokens(tokens []string) bool {
	return len(tokens) <= abi.MaxTokens && !slices.ContainsFunc(tokens, func(t string) bool { return t == "" || len(t) > abi.MaxName })
}

type marksBody struct {
	Marks []review.Mark `json:"marks"`
}

func (c *Console) listMarks(v *visit) (any, error) {
	marks, err := c.ledger.Marks(v.Context())
	return marksBody{marks}, err
}

func (c *Console) clearMark(v *visit) (any, error) {
	var body reasonBody
	if err := v.readDecision(&body, &body.Reason); err != nil {
		return nil, err
	}
	cfg, err := loader.AddStored(c.ledger, c.door.Config(), "")
	if err != nil {
		return nil, err
	}
	return c.ledger.ClearMark(v.Context(), v.PathValue("id"), review.Vote{Reviewer: v.who, Reason: body.Reason}, func(m review.Mark) (demands []review.Demand) {
		for _, r := range cfg.Rules {
			if r.Monitor || r.Triggered([]string{m.Token}) == nil {
				continue
			}
			terms := r.Review
			d := review.Demand{Rule: r.Name, Approvers: terms.Approvers, Self: terms.Self, NeedsReason: terms.NeedsReason, Passkey: terms.Passkey}
			if terms.Role != "" {
				d.Roles = []string{terms.Role}
			}
			demands = append(demands, d)
		}
		return demands
	})
}

// Marks returns the marks in force.
func (c *Client) Marks(ctx context.Context) ([]review.Mark, error) {
	body, err := ask[marksBody](ctx, c, "/marks", nil)
	return body.Marks, err
}

// ClearMark ends a mark.
func (c *Client) ClearMark(ctx context.Context, id, reason string) (review.Mark, error) {
	return ask[review.Mark](ctx, c, "/marks/"+url.PathEscape(id)+"/clear", reasonBody{reason})
}
