package console

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// pulse is how often an event stream shows that it lives, and checks that its reader is still a reviewer.
const pulse = 5 * time.Second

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

// readDecision reads a body whose reason is at the given place.
func (v *visit) readDecision(body any, reason *string) error {
	if err := readJSON(v.Request, body); err != nil {
		return err
	}
	if err := (review.Vote{Reviewer: v.who, Reason: *reason}).Check(); err != nil {
		return errorf(http.StatusBadRequest, "%v", err)
	}
	return nil
}

func (c *Console) approve(v *visit) (any, error) {
	var body approvalBody
	if err := v.readDecision(&body, &body.Reason); err != nil {
		return nil, err
	}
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

func (c *Console) reject(v *visit) (any, error) {
	var body reasonBody
	if err := v.readDecision(&body, &body.Reason); err != nil {
		return nil, err
	}
	return c.present(c.ledger.Reject(v.Context(), v.PathValue("id"), v.who, body.Reason))
}

func (c *Console) revoke(v *visit) (any, error) {
	var body reasonBody
	if err := v.readDecision(&body, &body.Reason); err != nil {
		return nil, err
	}
	r, err := c.ledger.Request(v.Context(), v.PathValue("id"))
	if err == nil {
		_, err = c.ledger.Revoke(v.Context(), r.ID, v.who, body.Reason)
	}
	if err != nil {
		return nil, err
	}
	return c.present(c.ledger.Request(v.Context(), r.ID))
}

func (c *Console) reconcile(v *visit) (any, error) {
	var body reconciliationBody
	if err := v.readDecision(&body, &body.Reason); err != nil {
		return nil, err
	}
	if body.Outcome != call.Executed && body.Outcome != call.Failed {
		return nil, errorf(http.StatusBadRequest, "%.40q is not an outcome: give executed or failed", body.Outcome)
	}
	return c.present(c.ledger.Reconcile(v.Context(), v.PathValue("id"), v.who, body.Outcome == call.Executed, body.Reason))
}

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

func (c *Console) revokeGrant(v *visit) (any, error) {
	var body reasonBody
	if err := v.readDecision(&body, &body.Reason); err != nil {
		return nil, err
	}
	grants, err := c.ledger.Grants(v.Context())
	id := v.PathValue("id")
	switch grants = slices.DeleteFunc(grants, func(g review.Grant) bool { return !strings.HasPrefix(g.ID, id) }); {
	case err != nil:
		return nil, err
	case len(grants) == 0:
		return nil, errorf(http.StatusNotFound, "there is no such grant as %.100q: it may have ended; `tollgate grants` lists those in force", id)
	case len(grants) > 1:
		return nil, errorf(http.StatusBadRequest, "more than one grant begins with %q: give more of the id", id)
	}
	_, err = c.ledger.Revoke(v.Context(), grants[0].ID, v.who, body.Reason)
	return c.presentGrant(grants[0]), err
}

// watch tells only that something has changed, so that a reader who misses an event has missed nothing.
func (c *Console) watch(v *visit) (any, error) {
	ctx, done := context.WithCancel(v.Context())
	defer done()
	defer context.AfterFunc(c.open, done)()
	changes, changed := c.ledger.Watch(ctx), make(chan struct{})
	go func() {
		for range changes {
			select {
			case changed <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	const change = "event: change\ndata: {}\n\n"
	for text := change; ; {
		if _, ok := c.reviewerOf(v); !ok {
			return nil, nil
		}
		allowWrite(v.w)
		if _, err := io.WriteString(v.w, text); err != nil || http.NewResponseController(v.w).Flush() != nil {
			return nil, nil
		}
		select {
		case <-changed:
			text = change
		case <-time.After(pulse):
			text = ":\n\n"
		case <-ctx.Done():
			return nil, nil
		}
	}
}
