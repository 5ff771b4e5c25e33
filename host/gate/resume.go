package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/review"
)

const resumeDefinition = `{"name":"` + call.ResumeTool + `","title":"Resume a held call",` +
	`"description":"Go on with a call that tollgate is holding for a person's approval. It waits for the decision, runs the call once ` +
	`if it is approved, and returns its result. If the call has already run, it returns that result again. It cannot approve anything.",` +
	`"inputSchema":{"type":"object","properties":{"id":{"type":"string","description":"The id of the request, from the pending answer"}},` +
	`"required":["id"],"additionalProperties":false},"annotations":{"idempotentHint":true}}`

// resume serves the gateway's own tool. What it runs goes through Call, with a ticket for that one request.
func (g *Gate) resume(ctx context.Context, r *Request) call.Answer {
	id := r.Arguments.Get("id")
	if id.Kind() != jsontree.String || r.Arguments.First().Next().Exists() {
		return g.decline(ctx, r, call.CodeInvalidArguments, `it takes only "id", the id of a request, as a string`)
	}
	if err := g.AwaitRules(ctx); err != nil {
		return call.ErrorAnswer(call.InternalError, err.Error())
	}
	if err := g.current().CatchUp(); err != nil {
		return g.unrecorded(ctx, call.KindTool, err)
	} else if fault := g.Rules().Fault; fault != nil {
		return g.decline(ctx, r, call.CodeStoredPolicies, fault.Error())
	}
	stored, err := g.ledger.Stored(ctx, r.Caller().Principal, id.AsString())
	switch {
	case errors.Is(err, review.ErrNotFound):
		return g.decline(ctx, r, call.CodeUnknownRequest, "you have no request with this id: use the whole id from the pending answer")
	case err != nil:
		return g.unrecorded(ctx, call.KindTool, err)
	case !slices.ContainsFunc(g.current().Servers, func(s upstream.Spec) bool { return s.Name == stored.Server }):
		return g.decline(ctx, r, call.CodeElsewhere, fmt.Sprintf("this request is for a server that is not served here: call the %s of the gateway that serves %q",
			call.ResumeTool, stored.Server))
	case stored.End != nil:
		return asToolResult(stored.Kind, g.ended(ctx, r, stored))
	case stored.Arguments == nil:
		return answerFor(call.KindTool, ledger.Admission{State: ledger.Waiting, Notice: call.Notice{
			Verdict: call.Review, ID: stored.ID, Rule: policy.GatewayRule, Code: ledger.CodeJoined, Reason: ledger.RunningReason,
		}})
	}
	held := &Request{Client: r.Client, Family: rpc.FamilyOf(stored.Kind), Meta: r.Meta, State: r.State, Responses: r.Responses, joins: stored.ID}
	if held.Arguments, err = jsontree.Parse(stored.Arguments); err != nil {
		return g.unrecorded(ctx, call.KindTool, err)
	}
	if held.Family == rpc.Resources {
		held.Name = held.Arguments.Get("uri").AsString()
	} else if item := r.item(ctx, held.Family, stored.Server, stored.Tool); item != nil {
		held.Name = item.Listed
	} else {
		return g.decline(ctx, r, call.CodeElsewhere, fmt.Sprintf("server %q does not offer this request's %s now: try again later", stored.Server, stored.Kind))
	}
	return asToolResult(stored.Kind, g.Call(ctx, held))
}

func (g *Gate) decline(ctx context.Context, r *Request, code call.Code, reason string) call.Answer {
	return g.refuse(ctx, r, code, denial(call.KindTool, call.Notice{Verdict: call.Deny, Rule: policy.GatewayRule, Code: code, Reason: reason}))
}

// item finds a tool or prompt by its server's own name for it.
func (r *Request) item(ctx context.Context, f *rpc.Family, server, name string) *upstream.Item {
	for _, item := range r.View.Known(ctx, f).Items {
		if item.Server == server && item.Name == name {
			return item
		}
	}
	return nil
}

// ended tells how a request ended. Its answer meets today's rules, which no longer have the arguments to look at.
func (g *Gate) ended(ctx context.Context, r *Request, s ledger.Stored) call.Answer {
	if r.witness(*s.End); s.End.State != ledger.Shared {
		return answerFor(s.Kind, *s.End)
	}
	c := &call.Call{Target: call.NewTarget(s.Kind, s.Server, call.Digest{}, s.Tool, upstream.NoDefinition), Caller: r.Caller()}
	if item := r.item(ctx, rpc.FamilyOf(s.Kind), s.Server, s.Tool); item != nil {
		c.Target = item.Target
	}
	return g.shared(ctx, g.current().Rules.Plan(c.Target), c, *s.End)
}

// shared returns what a plan leaves of an answer that was kept.
func (g *Gate) shared(ctx context.Context, plan *policy.Plan, c *call.Call, a ledger.Admission) call.Answer {
	if n := a.Notice; plan.Hidden(c.Caller) {
		n.Verdict, n.Rule, n.Code, n.Reason = call.Deny, policy.GatewayRule, call.CodeHiddenTool, "the rules have since closed it to this caller"
		return n.Answer(c.Kind, fmt.Sprintf("This call was made, but tollgate withheld its result: %s. Do not repeat it; tell the user.", n.Reason))
	}
	return g.screen(ctx, plan, c, a.Notice.ID, a.Marks, call.Deaf{}).answer(*a.Answer, a.Notice.Outcome)
}

// asToolResult turns the answer to a read or a prompt into one that a tool may give.
func asToolResult(kind string, answer call.Answer) call.Answer {
	if kind == call.KindTool || answer.Outcome() == call.InputRequired {
		return answer
	}
	members, _ := jsontree.Outline(answer.JSON, 2) // an answer is valid JSON
	if !answer.Error {
		return call.TextResult(string(answer.JSON), false, nil)
	}
	var meta any
	if data := members.Get("data"); data.Get("tollgate/decision").Exists() {
		meta = jsontext.Value(data.Raw())
	}
	return call.TextResult(members.Get("message").AsString(), true, meta)
}
