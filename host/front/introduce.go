package front

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// loadWait is how long a handshake waits for the rules. That is enough to refuse a bad config first,
// unless a module must be compiled, which then goes on beside the handshake.
const loadWait = 250 * time.Millisecond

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
