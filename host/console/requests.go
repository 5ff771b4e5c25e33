package console

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// A requestBody also has arguments and preview as text, since JavaScript rounds numbers as it parses.
type requestBody struct {
	review.Request
	ArgumentsText string `json:"arguments_text,omitzero"`
	PreviewText   string `json:"preview_text,omitzero"`
	Grantable     bool   `json:"grantable,omitzero"`
	// Vary has the pattern of each argument that an approval does not bind, by its pointer.
	Vary map[string]string `json:"vary,omitempty"`
	// Awaited says that a model's notes may yet replace the rule-based ones.
	Awaited bool `json:"analysis_awaited,omitzero"`
}

func (c *Console) freeFields(r review.Request) map[string]string {
	free := map[string]string{}
	for _, server := range c.door.Config().Servers {
		for _, tool := range server.Tools {
			if r.Open() && r.Kind == call.KindTool && server.Name == r.Server && tool.Name == r.Tool {
				for _, field := range tool.Vary {
					free[string(field.Pointer)] = field.Pattern
				}
			}
		}
	}
	return free
}

func (c *Console) present(r review.Request, err error) (any, error) {
	r.Demands = slices.Clone(r.Demands)
	for i, d := range r.Demands {
		r.Demands[i] = c.blinded(d)
	}
	return requestBody{r, string(r.Arguments), string(r.Preview), r.State == review.Pending && r.Grantable(), c.freeFields(r), c.awaitsNotes(r)}, err
}

func (c *Console) awaitsNotes(r review.Request) bool {
	model := c.door.Config().Analyst
	return model != nil && r.Analysis != nil && r.Analysis.Source == review.FromRules && time.Since(r.Created) < model.Timeout+pulse
}

// blinded keys a demand's digests, since they cover settings that could be guessed from them.
func (c *Console) blinded(d review.Demand) review.Demand {
	blind := func(digest string) string { return c.ledger.RuleSetID(call.DigestOf([]byte(digest))) }
	if d.Digest = blind(d.Digest); d.Grant != nil && d.Grant.Scope != "" {
		d.Grant = &review.GrantTerms{For: d.Grant.For, Same: d.Grant.Same, Scope: blind(d.Grant.Scope)}
	}
	return d
}

func (c *Console) listRequests(v *visit) (any, error) {
	before, limit, err := v.page()
	if err != nil {
		return nil, err
	}
	query := v.URL.Query()
	filter := review.Filter{Search: query.Get("q"), Before: before, Limit: limit}
	for name := range strings.FieldsFuncSeq(query.Get("state"), func(r rune) bool { return r == ',' }) {
		filter.States = append(filter.States, review.State(name))
		if !slices.Contains(states(), review.State(name)) {
			return nil, errorf(http.StatusBadRequest, "%.40q is not a state: give some of %v", name, states())
		}
	}
	requests, err := c.ledger.Requests(v.Context(), filter)
	listed := make([]any, len(requests))
	for i, r := range requests {
		listed[i], _ = c.present(r, nil)
	}
	return map[string]any{"requests": listed}, err
}

func states() []review.State {
	return []review.State{
		review.Pending, review.Approved, review.Rejected, review.Revoked, review.Expired, review.Void,
		review.Executing, review.Executed, review.Failed, review.Unknown, review.Reconciled,
	}
}

func (c *Console) getRequest(v *visit) (any, error) {
	return c.present(c.ledger.Request(v.Context(), v.PathValue("id")))
}

type reasonBody struct {
	Reason string `json:"reason"`
}

type approvalBody struct {
	Reason  string         `json:"reason"`
	Grant   bool           `json:"grant"`
	Passkey jsontext.Value `json:"passkey,omitzero"`
}

type reconciliationBody struct {
	Reason  string       `json:"reason"`
	Outcome call.Outcome `json:"outcome"`
}

func (c *Console) approve(v *visit, body approvalBody) (any, error) {
	who, id, err := c.signed(v, body.Grant, body.Passkey)
	if err != nil {
		return nil, err
	}
	approve := c.ledger.Approve
	if body.Grant {
		approve = c.ledger.ApproveWithGrant
	}
	return c.present(approve(v.Context(), id, who, body.Reason))
}

func (c *Console) reject(v *visit, body reasonBody) (any, error) {
	return c.present(c.ledger.Reject(v.Context(), v.PathValue("id"), v.who, body.Reason))
}

func (c *Console) revoke(v *visit, body reasonBody) (any, error) {
	return c.present(c.ledger.Revoke(v.Context(), v.PathValue("id"), v.who, body.Reason))
}

func (c *Console) reconcile(v *visit, body reconciliationBody) (any, error) {
	if body.Outcome != call.Executed && body.Outcome != call.Failed {
		return nil, errorf(http.StatusBadRequest, "%.40q is not an outcome: give executed or failed", body.Outcome)
	}
	return c.present(c.ledger.Reconcile(v.Context(), v.PathValue("id"), v.who, body.Outcome == call.Executed, body.Reason))
}
