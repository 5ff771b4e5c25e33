package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/passkey"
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
		{"GET", "/policies/replay"}: c.replay,
		{"POST", "/policies/propose"}: postedUpTo(maxDraft, func(v *visit, draft govern.Draft) (any, error) {
			return c.desk().Propose(v.Context(), govern.Actor{Reviewer: v.who}, draft)
		}),
		{"POST", "/policies/supersede"}: postedUpTo(maxDraft, func(v *visit, draft govern.Draft) (any, error) {
			return c.desk().Supersede(v.Context(), govern.Actor{Reviewer: v.who}, draft)
		}),
		{"POST", "/policies/retire"}: posted(func(v *visit, body pathBody) (any, error) {
			return c.desk().Retire(v.Context(), govern.Actor{Reviewer: v.who}, body.Path)
		}),
		{"POST", "/policies/challenge"}: posted(c.askPasskeyToRatify),
		{"POST", "/policies/ratify"}:    posted(c.ratify),
		{"POST", "/policies/reject"}:    posted(func(v *visit, d govern.Decision) (any, error) { return c.desk().Reject(v.who, d) }),
		{"POST", "/policies/withdraw"}: posted(func(v *visit, d govern.Decision) (any, error) {
			return c.desk().Withdraw(govern.Actor{Reviewer: v.who}, d)
		}),
		{"POST", "/policies/evaluate"}:        c.evaluating(govern.Desk.Evaluate),
		{"POST", "/policies/evaluate-change"}: c.evaluating(govern.Desk.EvaluateChange),
		{"POST", "/policies/check-tokens"}: posted(func(_ *visit, body tokensBody) (any, error) {
			matches, err := c.desk().CheckTokens(body.Tokens)
			return map[string]any{"matches": matches}, err
		}),
	}
}

func (c *Console) desk() govern.Desk { return govern.Desk{Ledger: c.ledger, Config: c.door.Config()} }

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
	return posted(func(v *visit, q PolicyQuestion) (any, error) {
		d, name := c.desk(), cmp.Or(q.Principal, call.LocalPrincipal)
		if err := d.Config.CheckPrincipal(name); err != nil {
			return nil, errorf(http.StatusBadRequest, "%v", err)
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

func (c *Console) replay(v *visit) (any, error) {
	listed, err := v.number("last", 20, 10_000)
	if err != nil {
		return nil, err
	}
	var since time.Time
	if text := v.FormValue("since"); text != "" && since.UnmarshalText([]byte(text)) != nil {
		return nil, errorf(http.StatusBadRequest, "since is %.40q: give a time such as 2026-03-01T09:00:00Z", text)
	}
	return c.desk().Replay(v.Context(), v.FormValue("policy"), since, int(listed))
}
