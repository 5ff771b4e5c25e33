package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/passkey"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// maxDraft leaves room for base64, and for text in which each character is escaped.
const maxDraft = govern.MaxModuleBytes/3*4 + 2<<20

// policyOperations name a policy in the query or the body, since its path has slashes.
func (c *Console) policyOperations() map[route]operation {
	return map[route]operation{
		{"GET", "/policies"}: func(v *visit) (any, error) {
			listed, err := c.desk().List(govern.Filter{Prefix: v.FormValue("prefix"), Status: v.FormValue("status")})
			return map[string]any{"policies": listed}, err
		},
		{"GET", "/policies/show"}: func(v *visit) (any, error) { return c.desk().Show(v.FormValue("policy")) },
		{"GET", "/policies/history"}: func(v *visit) (any, error) {
			history, err := c.desk().History(v.FormValue("path"))
			return map[string]any{"versions": history}, err
		},
		{"GET", "/policies/replay"}: func(v *visit) (any, error) {
			allowWait(v.w)
			return c.desk().Replay(v.Context(), v.FormValue("policy"))
		},
		{"POST", "/policies/propose"}: posted(maxDraft, func(v *visit, draft govern.Draft) (any, error) {
			return c.desk().Propose(v.Context(), govern.Actor{Reviewer: v.who}, draft)
		}),
		{"POST", "/policies/supersede"}: posted(maxDraft, func(v *visit, draft govern.Draft) (any, error) {
			return c.desk().Supersede(v.Context(), govern.Actor{Reviewer: v.who}, draft)
		}),
		{"POST", "/policies/retire"}: posted(maxBody, func(v *visit, body pathBody) (any, error) {
			return c.desk().Retire(v.Context(), govern.Actor{Reviewer: v.who}, body.Path)
		}),
		{"POST", "/policies/challenge"}: posted(maxBody, c.askPasskeyToRatify),
		{"POST", "/policies/ratify"}:    posted(maxBody, c.ratify),
		{"POST", "/policies/reject"}:    posted(maxBody, func(v *visit, d govern.Decision) (any, error) { return c.desk().Reject(v.who, d) }),
		{"POST", "/policies/withdraw"}: posted(maxBody, func(v *visit, d govern.Decision) (any, error) {
			return c.desk().Withdraw(govern.Actor{Reviewer: v.who}, d)
		}),
		{"POST", "/policies/evaluate"}:        c.evaluating(govern.Desk.Evaluate),
		{"POST", "/policies/evaluate-change"}: c.evaluating(govern.Desk.EvaluateChange),
		{"POST", "/policies/check-tokens"}: posted(maxBody, func(_ *visit, body tokensBody) (any, error) {
			matches, err := c.desk().CheckTokens(body.Tokens)
			return map[string]any{"matches": matches}, err
		}),
	}
}

func (c *Console) desk() govern.Desk { return govern.Desk{Ledger: c.ledger, Config: c.door.Config()} }

// posted makes an operation of one that takes its body, and may have modules to compile.
func posted[Body any](limit int, do func(*visit, Body) (any, error)) operation {
	return func(v *visit) (any, error) {
		var body Body
		if err := readJSONUpTo(v.Request, &body, limit); err != nil {
			return nil, err
		}
		allowWait(v.w)
		return do(v, body)
	}
}

type (
	pathBody struct {
		Path string `json:"path"`
	}
	tokensBody struct {
		Tokens []string `json:"tokens"`
	}
	ratificationBody struct {
		govern.Decision
		Passkey jsontext.Value `json:"passkey,omitzero"`
	}
)

// A PolicyQuestion is asked by a reviewer, for any principal.
type PolicyQuestion struct {
	govern.Question
	Principal string `json:"principal,omitzero"`
	// ArgumentsText may take the place of Arguments, since JavaScript rounds numbers as it parses.
	ArgumentsText string `json:"arguments_text,omitzero"`
}

func (c *Console) evaluating(evaluate func(govern.Desk, context.Context, *call.Caller, govern.Question) (govern.Evaluation, error)) operation {
	return posted(maxBody, func(v *visit, q PolicyQuestion) (any, error) {
		d, name := c.desk(), cmp.Or(q.Principal, call.LocalPrincipal)
		if !slices.Contains(principals(d.Config), name) && !d.Config.FromIssuer(name) {
			return nil, errorf(http.StatusBadRequest, "the config has no principal %.100q: choose one that it names", name)
		}
		if len(q.Arguments) == 0 {
			q.Arguments = jsontext.Value(q.ArgumentsText)
		}
		return evaluate(d, v.Context(), loader.Caller(d.Config, name), q.Question)
	})
}

func ratificationOf(digest string) passkey.Decision {
	return passkey.Decision{Request: []byte(digest), Action: "ratify"}
}

func (c *Console) askPasskeyToRatify(v *visit, d govern.Decision) (any, error) {
	options, err := c.ceremonies.Ask(c.holder(v), ratificationOf(d.Digest))
	return map[string]any{"publicKey": options}, err
}

func (c *Console) ratify(v *visit, body ratificationBody) (any, error) {
	d, who := c.desk(), v.who
	if len(body.Passkey) > 0 && body.Passkey.Kind() != 'n' {
		proposal, err := d.Proposal(body.Policy)
		if err != nil {
			return nil, err
		}
		if who.Passkey, err = c.ceremonies.Verify(c.holder(v), ratificationOf(body.Digest), body.Passkey); err != nil {
			return nil, errors.Join(err, d.RefusePasskey(&proposal.Version, who))
		}
	}
	return d.Ratify(v.Context(), who, body.Decision)
}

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

// ReplayPolicy judges the recorded calls as if a proposal were ratified.
func (c *Client) ReplayPolicy(ctx context.Context, name string) (govern.Replay, error) {
	return ask[govern.Replay](ctx, c, "/policies/replay?policy="+url.QueryEscape(name), nil)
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
