package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// List returns the result of tools/list, once the rules and the servers are ready.
func (g *Gate) List(ctx context.Context, caller *call.Caller) ([]byte, error) {
	g.executor.Usable(ctx)
	if _, err := g.awaitRules(ctx); err != nil {
		return nil, err
	}
	return g.ListNow(caller), nil
}

// ListNow is List without the wait. Apart from its name, each tool is as its server sent it.
func (g *Gate) ListNow(caller *call.Caller) []byte {
	list, rules, separator := []byte(`{"tools":[`), g.current(), ""
	for _, tool := range g.executor.Catalog().Tools {
		if rules.Rules != nil && !g.plan(rules, tool).Hidden(caller) {
			renamed := jsontree.Edit{Old: tool.Definition.Get("name"), New: jsontree.AppendQuote(nil, tool.Listed)}
			list, separator = tool.Definition.AppendEdited(append(list, separator...), renamed), ","
		}
	}
	return append(list, "]}"...)
}

// Instructions returns the servers' advice to the model, each under its name if there are several.
func (g *Gate) Instructions(ctx context.Context) string {
	servers := g.executor.Usable(ctx).Servers
	if len(servers) == 1 {
		return servers[0].Instructions
	}
	var sections []string
	for _, server := range servers {
		if server.Instructions != "" {
			sections = append(sections, fmt.Sprintf("# %s\n\n%s", server.Name, server.Instructions))
		}
	}
	return strings.Join(sections, "\n\n")
}
