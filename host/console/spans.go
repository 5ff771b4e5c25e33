package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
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
		{"GET", "/spans"}: c.listSpans,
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
	return posted(maxBody, func(v *visit, s SpanChange) (any, error) {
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
	cfg := c.door.Config()
	if names := principals(cfg); !slices.Contains(names, s.Principal) && (cfg.OIDC == nil || !strings.HasPrefix(s.Principal, config.OIDCPrefix)) {
		return nil, errorf(http.StatusBadRequest, "the config has no principal %.100q: %s", s.Principal, tomlfile.Suggest(s.Principal, names))
	}
	return c.ledger.Enter(v.Context(), s.Kind, s.ID, epoch.Actor{Reviewer: v.who.Name, Principal: s.Principal})
}

// Spans lists the epochs or the sessions, oldest first: only one agent's, unless that is empty.
func (c *Client) Spans(ctx context.Context, kind epoch.Kind, agent string) ([]*epoch.Span, error) {
	body, err := ask[spansBody](ctx, c, "/spans?"+url.Values{"kind": {string(kind)}, "agent_id": {agent}}.Encode(), nil)
	return body.Spans, err
}

// PutSpan moves an epoch or a session to the change's state, or creates one if that has none.
func (c *Client) PutSpan(ctx context.Context, s SpanChange) (epoch.Span, error) {
	if s.State == "" {
		return ask[epoch.Span](ctx, c, "/spans/create", s)
	}
	return ask[epoch.Span](ctx, c, "/spans/advance", s)
}

// Enter points a principal at an epoch or a session.
func (c *Client) Enter(ctx context.Context, s SpanChange) (epoch.Entered, error) {
	return ask[epoch.Entered](ctx, c, "/spans/enter", s)
}

// Exit takes a principal out of its epoch or its session.
func (c *Client) Exit(ctx context.Context, s SpanChange) (epoch.Exited, error) {
	return ask[epoch.Exited](ctx, c, "/spans/exit", s)
}
