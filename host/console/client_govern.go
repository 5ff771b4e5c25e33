package console

import (
	"context"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// Policies lists stored policies.
func (c *Client) Policies(ctx context.Context, f govern.Filter) ([]stored.Version, error) {
	body, err := ask[map[string][]stored.Version](ctx, c, "/policies?"+url.Values{"prefix": {f.Prefix}, "status": {f.Status}}.Encode(), nil)
	return body["policies"], err
}

// Policy returns one version.
func (c *Client) Policy(ctx context.Context, name string) (govern.Shown, error) {
	return ask[govern.Shown](ctx, c, "/policies/show?policy="+url.QueryEscape(name), nil)
}

// PolicyHistory returns every version of a path.
func (c *Client) PolicyHistory(ctx context.Context, path string) ([]stored.Version, error) {
	body, err := ask[map[string][]stored.Version](ctx, c, "/policies/history?path="+url.QueryEscape(path), nil)
	return body["versions"], err
}

// ReplayPolicy judges the calls recorded since a time as if a proposal were ratified, or with no name by today's rules.
func (c *Client) ReplayPolicy(ctx context.Context, name string, since time.Time, listed int) (govern.Replay, error) {
	query := url.Values{"policy": {name}, "since": {since.UTC().Format(time.RFC3339Nano)}, "last": {strconv.Itoa(listed)}}
	return ask[govern.Replay](ctx, c, "/policies/replay?"+query.Encode(), nil)
}

// ProposePolicy takes the verb "propose" or "supersede".
func (c *Client) ProposePolicy(ctx context.Context, verb string, draft govern.Draft) (govern.Shown, error) {
	return ask[govern.Shown](ctx, c, "/policies/"+verb, draft)
}

// RetirePolicy proposes to end a policy.
func (c *Client) RetirePolicy(ctx context.Context, path string) (govern.Shown, error) {
	return ask[govern.Shown](ctx, c, "/policies/retire", pathBody{path})
}

// DecidePolicy takes the verb "ratify", "reject" or "withdraw".
func (c *Client) DecidePolicy(ctx context.Context, verb string, d govern.Decision) (govern.Shown, error) {
	return ask[govern.Shown](ctx, c, "/policies/"+verb, d)
}

// EvaluatePolicies takes the verb "evaluate" or "evaluate-change".
func (c *Client) EvaluatePolicies(ctx context.Context, verb string, q PolicyQuestion) (govern.Evaluation, error) {
	return ask[govern.Evaluation](ctx, c, "/policies/"+verb, q)
}

// CheckTokens returns the active policies that tokens would trigger.
func (c *Client) CheckTokens(ctx context.Context, tokens []string) ([]govern.Match, error) {
	body, err := ask[map[string][]govern.Match](ctx, c, "/policies/check-tokens", tokensBody{tokens})
	return body["matches"], err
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

// EpochExtent says how much of an epoch its bundle would have.
func (c *Client) EpochExtent(ctx context.Context, id string) (Extent, error) {
	return ask[Extent](ctx, c, "/spans/extent?id="+url.QueryEscape(id), nil)
}

// EpochBundle returns an epoch's events with their proof.
func (c *Client) EpochBundle(ctx context.Context, id string) (io.ReadCloser, error) {
	return c.open(ctx, "/spans/bundle?id="+url.QueryEscape(id), nil)
}
