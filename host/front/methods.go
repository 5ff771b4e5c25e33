package front

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/internal/version"
)

func (s *Session) answer(r *request) call.Answer {
	switch r.method {
	case "tools/call":
		return s.callTool(r)
	case "tools/list":
		return s.listTools(r.ctx)
	case "initialize":
		return s.initialize(r.ctx, r.params)
	case "ping":
		return rpc.Empty
	}
	return call.ErrorAnswer(call.MethodNotFound, fmt.Sprintf("tollgate does not serve %.100q", r.method))
}

func (s *Session) callTool(r *request) call.Answer {
	var name, arguments, meta jsontree.Value
	err := errors.Join(member(r.params, "name", &name), objectMember(r.params, "arguments", &arguments), objectMember(r.params, "_meta", &meta),
		member(meta, "progressToken", &r.progressToken))
	if err == nil && name.Kind() != jsontree.String {
		err = errors.New(`a call needs the tool's "name", as a string`)
	}
	if err != nil {
		return s.malformed(r.ctx, call.InvalidParams, name.AsString(), err)
	}
	return s.gate.Call(r.ctx, gate.Request{Name: name.AsString(), Caller: s.caller, Arguments: arguments, Meta: meta, Listener: r, Present: s.present})
}

// objectMember is member for an optional object. Some SDKs write null for one that is left out.
func objectMember(object jsontree.Value, name string, into *jsontree.Value) error {
	err := member(object, name, into)
	if into.Kind() == jsontree.Null {
		*into = jsontree.Value{}
	}
	if into.Exists() && into.Kind() != jsontree.Object {
		return fmt.Errorf("%q must be an object", name)
	}
	return err
}

func (s *Session) meet(params jsontree.Value) {
	const longestName = 200
	s.identify(fmt.Sprintf("%.*s", longestName, params.Get("clientInfo", "name").AsString()))
}

func (s *Session) initialize(ctx context.Context, params jsontree.Value) call.Answer {
	revision := params.Get("protocolVersion").AsString()
	if !slices.Contains(rpc.Revisions, revision) {
		revision = rpc.Revisions[0]
	}
	result := map[string]any{
		"protocolVersion": revision,
		"capabilities":    map[string]any{"tools": map[string]bool{"listChanged": true}},
		"serverInfo":      map[string]string{"name": "tollgate", "version": version.String()},
	}
	if instructions := s.gate.Instructions(ctx); instructions != "" {
		result["instructions"] = instructions
	}
	return call.Answer{JSON: call.Marshal(result)}
}

func (s *Session) listTools(ctx context.Context) call.Answer {
	list, err := s.gate.List(ctx, s.caller())
	if err != nil {
		return call.ErrorAnswer(call.InternalError, err.Error())
	}
	s.listed.Store(new(call.DigestOf(list)))
	s.checkList() // it may have changed again while it was being written
	return call.Answer{JSON: list}
}

// announceChanges tells the client when the list that it holds is out of date.
func (s *Session) announceChanges(ctx context.Context) {
	for range s.gate.Changes(ctx) {
		s.checkList()
	}
}

func (s *Session) checkList() {
	held := s.listed.Load()
	if held == nil {
		return
	}
	if now := call.DigestOf(s.gate.ListNow(s.caller())); now != *held && s.listed.CompareAndSwap(held, &now) {
		_ = s.out.Notify("notifications/tools/list_changed") // as for a reply
	}
}
