package owntools

import (
	"context"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/builtin"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/notify"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// No scope lets a caller ratify.
const (
	scopeRead    = "policy:read"
	scopePropose = "policy:propose"
)

const (
	pathMember   = `"path":{"type":"string","description":"The policy's path, such as billing/refunds"}`
	policyMember = `"policy":{"type":"string","description":"A path, or path@version"}`
	tokensMember = `"tokens":{"type":"array","items":{"type":"string"},"description":"Tokens that tag the change, such as destructive"}`
	draftMembers = pathMember + `,"text":{"type":"string","description":"TOML: perhaps description, severity, active_from and expires_at, then [[rules]] as in the config. ` +
		`A rule has selectors (servers, tools, principals, triggers), and decision = allow, review or deny, or policy = std/NAME with settings"},` +
		`"modules":{"type":"array","description":"The modules that rules name as ./NAME.wasm","items":{"type":"object","required":["name","wasm"],"additionalProperties":false,` +
		`"properties":{"name":{"type":"string"},"wasm":{"type":"string","contentEncoding":"base64"},"signatures":{"type":"string"}}}}`
	questionMembers = `"server":{"type":"string","description":"May be left out if there is one"},"tool":{"type":"string","description":"The server's own name for it"},` +
		`"arguments":{"type":"object"},` + tokensMember + `,"proposal":{"type":"string","description":"The path of a proposal to take as ratified"}`
)

type policyArguments struct {
	Path   string   `json:"path"`
	Policy string   `json:"policy"`
	Tokens []string `json:"tokens"`
}

func objectSchema(members, required string) string {
	return `{"type":"object","properties":{` + members + `},"required":[` + required + `],"additionalProperties":false}`
}

// policyTool makes a tool of one of the desk's operations.
func policyTool[In any](g *Gateway, name, scope, description, members, required string, run func(context.Context, govern.Desk, *call.Caller, In) (any, error)) builtin.Tool {
	return builtin.Tool{
		Name: "policy_" + name, Description: description, Scope: scope, Annotations: builtin.Annotations{ReadOnly: scope == scopeRead},
		InputSchema: objectSchema(members, required),
		Run: builtin.With(func(ctx context.Context, c *call.Call, in In) (any, error) {
			return run(ctx, g.Desk(), c.Caller, in)
		}),
	}
}

func (g *Gateway) policyTools() builtin.Server {
	return append(g.policyReaders(),
		policyTool(g, "propose", scopePropose, "Propose a new stored policy. It changes nothing until a person ratifies it.", draftMembers, `"path","text"`,
			func(ctx context.Context, d govern.Desk, who *call.Caller, in govern.Draft) (any, error) {
				return d.Propose(ctx, govern.Caller(who), in)
			}),
		policyTool(g, "supersede", scopePropose, "Propose the next version of a stored policy. The old one holds until a person ratifies this.", draftMembers, `"path","text"`,
			func(ctx context.Context, d govern.Desk, who *call.Caller, in govern.Draft) (any, error) {
				return d.Supersede(ctx, govern.Caller(who), in)
			}),
		policyTool(g, "retire", scopePropose, "Propose to end a stored policy. It holds until a person ratifies this.", pathMember, `"path"`,
			func(ctx context.Context, d govern.Desk, who *call.Caller, in policyArguments) (any, error) {
				return d.Retire(ctx, govern.Caller(who), in.Path)
			}),
		policyTool(g, "withdraw", scopePropose, "Withdraw a proposal of your own.", policyMember+`,"reason":{"type":"string"}`, `"policy"`,
			func(_ context.Context, d govern.Desk, who *call.Caller, in govern.Decision) (any, error) {
				return d.Withdraw(govern.Caller(who), in)
			}),
		policyTool(g, "ratify", scopePropose, "Ask a person to ratify a proposal. This does not ratify it: no tool can.", policyMember, `"policy"`, g.askRatification),
	)
}

func (g *Gateway) policyReaders() builtin.Server {
	return builtin.Server{
		policyTool(g, "list", scopeRead, "List the stored policies, in order of path.", `"prefix":{"type":"string"},"status":{"enum":["active","proposed","all"],"default":"active"}`, "",
			func(_ context.Context, d govern.Desk, _ *call.Caller, in govern.Filter) (any, error) {
				listed, err := d.List(in)
				return map[string]any{"policies": listed}, err
			}),
		policyTool(g, "show", scopeRead, "Show a stored policy's active version, or the one named, with its text and its change.", policyMember, `"policy"`,
			func(_ context.Context, d govern.Desk, _ *call.Caller, in policyArguments) (any, error) {
				return d.Show(in.Policy)
			}),
		policyTool(g, "history", scopeRead, "List every version of a stored policy, oldest first.", pathMember, `"path"`,
			func(_ context.Context, d govern.Desk, _ *call.Caller, in policyArguments) (any, error) {
				history, err := d.History(in.Path)
				return map[string]any{"versions": history}, err
			}),
		policyTool(g, "evaluate", scopeRead, "Ask what the rules would say of a call by you. Nothing runs.", questionMembers, `"tool"`,
			func(ctx context.Context, d govern.Desk, who *call.Caller, in govern.Question) (any, error) {
				return d.Evaluate(ctx, who, in)
			}),
		policyTool(g, "evaluate_change", scopeRead, "Ask what the rules that these tokens trigger would say of a call by you. Other rules are left out, and nothing runs.",
			questionMembers, `"tool","tokens"`,
			func(ctx context.Context, d govern.Desk, who *call.Caller, in govern.Question) (any, error) {
				return d.EvaluateChange(ctx, who, in)
			}),
		policyTool(g, "check_tokens", scopeRead, "List the active policies that these tokens trigger, and the fields that they require.", tokensMember, `"tokens"`,
			func(_ context.Context, d govern.Desk, _ *call.Caller, in policyArguments) (any, error) {
				matches, err := d.CheckTokens(in.Tokens)
				return map[string]any{"matches": matches}, err
			}),
	}
}

// askRatification opens no request, so that no approval, grant or prompt of a client can stand in for a ratification.
func (g *Gateway) askRatification(_ context.Context, d govern.Desk, who *call.Caller, in policyArguments) (any, error) {
	v, first, err := d.AskReview(govern.Caller(who), in.Policy)
	if err != nil {
		return nil, err
	}
	if first {
		g.Log.Info("a policy waits to be ratified: see `tollgate policy list --status proposed`", "policy", v.Name)
		g.Tell("/#/policies?policy="+v.Name, review.Request{
			ID: v.Name, Principal: who.Principal, Kind: notify.KindPolicy, Server: config.OwnServer, Tool: "policy_ratify", Demands: v.Needs, Created: v.ReviewAskedAt,
		})
	}
	return map[string]any{"policy": v.Name, "state": v.State, "digest": v.Digest, "needs": v.Needs, "message": fmt.Sprintf(
		"%s is not ratified, and changes nothing yet. Ask the user to have a reviewer run `tollgate policy ratify %[1]s`, or open Policies in the console.", v.Name)}, nil
}
