package owntools

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/builtin"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/epoch"
)

// listedSpans bounds what a tool lists, for the sake of the model that reads it.
const listedSpans = 100

// spanInput holds the arguments of all the tools here. Each one's schema says which it takes.
type spanInput struct {
	ID    string      `json:"id"`
	State epoch.State `json:"state"`
	epoch.Words
}

type spanAction func(context.Context, spanInput, epoch.Actor) (any, error)

// epochTools are for epochs and sessions. The scope KINDs:enter moves the caller's own pointer, and KINDs:write changes what all share.
func (g *Gateway) epochTools() builtin.Server {
	const id, summary = `"id":{"type":"string"}`, `"summary":{"type":"string","description":"What came of it"}`
	advance := func(kind epoch.Kind, to epoch.State) spanAction {
		return func(ctx context.Context, in spanInput, by epoch.Actor) (any, error) {
			return g.Desk().Ledger.AdvanceSpan(ctx, kind, in.ID, cmp.Or(in.State, to), in.Summary, by)
		}
	}
	tools := builtin.Server{
		g.spanTool("epoch_create", "epochs:write", "Create an epoch: a named span of work that can be sealed and proved. It is not entered.",
			`"id":{"type":"string","description":"A new name, of letters, digits and . _ : / -"},"description":{"type":"string"},`+
				`"root_intents":{"type":"array","items":{"type":"string"}}`, `"id"`, g.createSpan(epoch.Epoch)),
		g.spanTool("epoch_seal", "epochs:write", "Seal an epoch for good, and sign a checkpoint of the audit log. Callers still in it are refused until they exit.",
			id+","+summary, `"id"`, advance(epoch.Epoch, epoch.Sealed)),
		g.spanTool("epoch_archive", "epochs:write", "Archive a sealed epoch.", id, `"id"`, advance(epoch.Epoch, epoch.Archived)),
		g.spanTool("session_create", "sessions:write", "Create a session for an agent's work, and return it with its new id. It is not entered.",
			`"agent_id":{"type":"string"},"working_branch":{"type":"string"}`, `"agent_id"`, g.createSpan(epoch.Session)),
		g.spanTool("session_end", "sessions:write", "End a session that you created, for good. Callers still in it are refused until they exit.",
			id+","+summary+`,"state":{"enum":["completed","abandoned"],"default":"completed"}`, `"id"`, advance(epoch.Session, epoch.Completed)),
	}
	tools = append(tools, g.pointerTools(epoch.Epoch, "")...)
	return append(tools, g.pointerTools(epoch.Session, `"agent_id":{"type":"string","description":"Only this agent's"}`)...)
}

func (g *Gateway) createSpan(kind epoch.Kind) spanAction {
	return func(ctx context.Context, in spanInput, by epoch.Actor) (any, error) {
		return g.Desk().Ledger.CreateSpan(ctx, epoch.Span{Kind: kind, ID: in.ID, Words: in.Words}, by)
	}
}

func (g *Gateway) pointerTools(kind epoch.Kind, filter string) builtin.Server {
	name := string(kind)
	scope := name + "s:enter"
	list := g.spanTool(name+"_list", scope, fmt.Sprintf("List the newest %d %ss, oldest first.", listedSpans, name), filter, "",
		func(ctx context.Context, in spanInput, _ epoch.Actor) (any, error) {
			spans, err := g.Desk().Ledger.Spans(ctx, kind, in.AgentID, listedSpans+1)
			return map[string]any{name + "s": spans[max(0, len(spans)-listedSpans):], "more": len(spans) > listedSpans}, err
		})
	list.ReadOnly = true
	return builtin.Server{
		list,
		g.spanTool(name+"_enter", scope, "Enter an active "+name+", in place of any other. Your calls are stamped with it until you exit.", `"id":{"type":"string"}`, `"id"`,
			func(ctx context.Context, in spanInput, by epoch.Actor) (any, error) {
				return g.Desk().Ledger.Enter(ctx, kind, in.ID, by)
			}),
		g.spanTool(name+"_exit", scope, "Leave the "+name+" that you are in, if any.", "", "",
			func(ctx context.Context, _ spanInput, by epoch.Actor) (any, error) {
				return g.Desk().Ledger.Exit(ctx, kind, by)
			}),
	}
}

func (g *Gateway) spanTool(name, scope, description, properties, required string, act spanAction) builtin.Tool {
	return builtin.Tool{
		Name: name, Scope: scope, Description: description,
		InputSchema: objectSchema(properties, required),
		Run: builtin.With(func(ctx context.Context, c *call.Call, in spanInput) (any, error) {
			result, err := act(ctx, in, epoch.Actor{Principal: c.Caller.Principal})
			if _, refused := errors.AsType[epoch.Refusal](err); err != nil && !refused { // its text may name the state folder
				g.Log.Error("the store failed", "tool", name, "cause", err)
				err = errors.New("tollgate's store failed, and the change may not have been made: list to find out, or tell the user")
			}
			return result, err
		}),
	}
}
