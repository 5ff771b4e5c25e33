package console

import (
	"cmp"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/epoch"
)

// A SpanChange is the body of each operation that changes an epoch, a session or a pointer.
type SpanChange struct {
	Kind      epoch.Kind  `json:"kind"`
	ID        string      `json:"id,omitzero"`
	State     epoch.State `json:"state,omitzero"`
	Principal string      `json:"principal,omitzero"`
	epoch.Words
}

type spansBody struct {
	Spans []*epoch.Span `json:"spans"`
}

// spanOperations name a span in the body, since an epoch's id may have slashes.
func (c *Console) spanOperations() map[route]operation {
	return map[route]operation{
		{"GET", "/spans"}:        c.listSpans,
		{"GET", "/spans/extent"}: c.epochExtent,
		{"GET", "/spans/bundle"}: c.epochBundle,
		{"POST", "/spans/create"}: changing(func(v *visit, s SpanChange) (any, error) {
			s.Summary = "" // which comes at its end
			return c.ledger.CreateSpan(v.Context(), epoch.Span{Kind: s.Kind, ID: s.ID, Words: s.Words}, epoch.Actor{Reviewer: v.who.Name})
		}),
		{"POST", "/spans/advance"}: changing(func(v *visit, s SpanChange) (any, error) {
			return c.ledger.AdvanceSpan(v.Context(), s.Kind, s.ID, s.State, s.Summary, epoch.Actor{Reviewer: v.who.Name})
		}),
		{"POST", "/spans/enter"}: changing(c.enterSpan),
		{"POST", "/spans/exit"}: changing(func(v *visit, s SpanChange) (any, error) { // also for a principal that the config has lost
			return c.ledger.Exit(v.Context(), s.Kind, epoch.Actor{Reviewer: v.who.Name, Principal: s.Principal})
		}),
	}
}

func checkKind(kind epoch.Kind) error {
	if kind != epoch.Epoch && kind != epoch.Session {
		return errorf(http.StatusBadRequest, "kind is %.40q: give epoch or session", kind)
	}
	return nil
}

func changing(do func(*visit, SpanChange) (any, error)) operation {
	return posted(func(v *visit, s SpanChange) (any, error) {
		if err := checkKind(s.Kind); err != nil {
			return nil, err
		}
		s.Principal = cmp.Or(s.Principal, call.LocalPrincipal)
		return do(v, s)
	})
}

func (c *Console) listSpans(v *visit) (any, error) {
	kind := epoch.Kind(v.FormValue("kind"))
	if err := checkKind(kind); err != nil {
		return nil, err
	}
	spans, err := c.ledger.Spans(v.Context(), kind, v.FormValue("agent_id"), 0)
	return spansBody{spans}, err
}

func (c *Console) enterSpan(v *visit, s SpanChange) (any, error) {
	if err := c.door.Config().CheckPrincipal(s.Principal); err != nil {
		return nil, errorf(http.StatusBadRequest, "%v", err)
	}
	return c.ledger.Enter(v.Context(), s.Kind, s.ID, epoch.Actor{Reviewer: v.who.Name, Principal: s.Principal})
}
