package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
)

// find returns what a request names, or else the answer. That is the same whether it is hidden or does not exist.
func (g *Gate) find(ctx context.Context, r *Request) (*known, call.Answer) {
	entry, err := r.entry(ctx)
	if err != nil {
		return nil, g.refuse(ctx, r, call.CodeMalformed, call.ErrorAnswer(call.InvalidParams, err.Error()))
	}
	if err := g.AwaitRules(ctx); err != nil {
		return nil, call.ErrorAnswer(call.InternalError, err.Error())
	}
	if entry == nil {
		return nil, g.refuse(ctx, r, call.CodeUnknownTool, r.unknown())
	}
	target, err := g.know(ctx, entry)
	hidden := err == nil && target.plan.Hidden(r.Caller())
	if hidden {
		target, err = g.catchUp(ctx, target)
	}
	if err != nil {
		return nil, g.unrecorded(ctx, r.Family.Kind, err)
	}
	if hidden && target.plan.Hidden(r.Caller()) {
		return nil, g.refuseHidden(ctx, r, target)
	}
	if r.target = entry.Target; r.Check != nil {
		if refusal := r.Check(target.shown); refusal != nil {
			return nil, g.refuse(ctx, r, call.CodeMalformed, *refusal)
		}
	}
	return target, call.Answer{}
}

func (r *Request) entry(ctx context.Context) (*upstream.Entry, error) {
	if r.Family == rpc.Resources {
		return r.View.FindResource(ctx, r.Name)
	}
	if item := r.View.Find(ctx, r.Family, r.Name); item != nil {
		return item.Entry, nil
	}
	return nil, nil
}

func (r *Request) unknown() call.Answer {
	advice := strings.Join(r.View.Unavailable(r.Family, r.Name), "; ")
	if r.Family == rpc.Resources {
		return call.ErrorAnswer(call.ResourceNotFound, strings.TrimSuffix("Resource not found: "+advice, ": ")).WithData(map[string]string{"uri": r.Name})
	}
	return call.ErrorAnswer(call.InvalidParams, fmt.Sprintf("Unknown %s %.100q: %s", r.Family.Kind, r.Name, cmp.Or(advice, "use a name from "+r.Family.List)))
}
