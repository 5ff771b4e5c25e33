package front

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// loadWait is how long a handshake waits for the rules. That is enough to refuse a bad config first,
// unless a module must be compiled, which then goes on beside the handshake.
const loadWait = 250 * time.Millisecond

const idempotencyKey = "tollgate/idempotency-key"

// answer serves the methods that all revisions have. A call is made through run.
func (r *request) answer(run func(context.Context, *gate.Request) call.Answer) call.Answer {
	if f := rpc.Governed(r.method); f != nil {
		c, err := r.readCall(f)
		if err != nil {
			return r.session.malformed(r.principal(), call.InvalidParams, c.Name, err)
		}
		return run(r.ctx, c)
	}
	for _, f := range rpc.Families {
		if r.method == f.List {
			return r.list(f)
		}
	}
	if r.method == "completion/complete" {
		return r.complete()
	}
	return call.ErrorAnswer(call.MethodNotFound, fmt.Sprintf("tollgate does not serve %.100q", r.method))
}

func (r *request) readCall(f *rpc.Family) (*gate.Request, error) {
	var name, state, key jsontree.Value
	c := r.naming(f, "")
	err := errors.Join(member(r.params, f.Key, &name), objectMember(r.params, "arguments", &c.Arguments),
		objectMember(r.params, "_meta", &c.Meta), member(c.Meta, "progressToken", &r.progressToken), member(c.Meta, idempotencyKey, &key))
	if r.client.peer.Modern() {
		err = errors.Join(err, member(r.params, "requestState", &state), objectMember(r.params, "inputResponses", &c.Responses))
	}
	c.Name, c.State, c.Check = name.AsString(), state.AsString(), r.check
	if c.IdempotencyKey = key.AsString(); err == nil && key.Exists() && c.IdempotencyKey == "" {
		err = fmt.Errorf("%q must be a string of 8 to 128 characters", idempotencyKey)
	}
	if err == nil && name.Kind() != jsontree.String {
		err = fmt.Errorf("%s needs the %s's %q, as a string", r.method, f.Kind, f.Key)
	}
	return c, err
}

// list gives all of a list in one page.
func (r *request) list(f *rpc.Family) call.Answer {
	if r.params.Get("cursor").AsString() != "" {
		return call.ErrorAnswer(call.InvalidParams, "tollgate gave no such cursor: ask again without one")
	}
	list, err := r.session.gate.List(r.ctx, f, r.client.view.List(r.ctx, f), r.caller()())
	if err != nil {
		return call.ErrorAnswer(call.InternalError, err.Error())
	}
	if !r.client.peer.Modern() {
		r.session.changes.hold(f, list)
		r.session.changes.Changed(f, false) // it may have changed again while it was being written
	}
	return call.Answer{JSON: list.JSON}
}

func (r *request) complete() call.Answer {
	ref := r.params.Get("ref")
	f, name := rpc.Prompts, ref.Get("name").AsString()
	if ref.Get("type").AsString() == "ref/resource" {
		if f, name = rpc.Resources, ref.Get("uri").AsString(); strings.Contains(name, "{") {
			f = rpc.Templates
		}
	}
	return r.session.gate.Complete(r.ctx, r.naming(f, name), r.params)
}

// introduce answers initialize or server/discover with what the servers offer together, and the given members.
func (r *request) introduce(result map[string]any) call.Answer {
	loading, done := context.WithTimeout(r.ctx, loadWait)
	defer done()
	servers := r.client.view.Servers(r.ctx)
	if err := r.session.gate.AwaitRules(loading); err != nil && r.ctx.Err() != nil {
		return call.ErrorAnswer(call.InternalError, err.Error())
	}
	result["capabilities"] = capabilities(servers)
	if text := instructions(servers); text != "" {
		result["instructions"] = text
	}
	return call.Answer{JSON: call.Marshal(result)}
}

// capabilities has what any server has. One that is not up yet may turn out to have any of the lists.
func capabilities(servers []upstream.Status) map[string]map[string]any {
	all := map[string]map[string]any{"tools": {"listChanged": true}}
	add := func(name, member string, value any) {
		if all[name] == nil {
			all[name] = map[string]any{}
		}
		if member != "" {
			all[name][member] = value
		}
	}
	for _, server := range servers {
		for _, list := range []string{"prompts", "resources"} {
			if server.About == nil || server.Capabilities.Get(list).Exists() {
				add(list, "listChanged", true) // with the rules, if never with the server
			}
		}
		if server.About == nil {
			continue
		}
		if server.Capabilities.Get("resources", "subscribe").Kind() == jsontree.True {
			add("resources", "subscribe", true)
		}
		for _, name := range []string{"logging", "completions"} {
			if server.Capabilities.Get(name).Exists() {
				add(name, "", nil)
			}
		}
		for extension := range server.Capabilities.Get("extensions").Children() {
			if name := extension.Key().AsString(); name != rpc.TasksExtension {
				add("extensions", name, jsontext.Value(extension.Raw()))
			}
		}
	}
	return all
}

// instructions joins the servers' advice to the model, each under its name if there are several.
func instructions(servers []upstream.Status) string {
	var sections []string
	for _, server := range servers {
		switch {
		case server.About == nil || server.Instructions == "":
		case len(servers) == 1, len(servers) == 2 && servers[1].Name == config.OwnServer:
			return server.Instructions
		default:
			sections = append(sections, fmt.Sprintf("# %s\n\n%s", server.Name, server.Instructions))
		}
	}
	return strings.Join(sections, "\n\n")
}
