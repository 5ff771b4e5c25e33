package gate

import (
	"context"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A List is the result of a list method.
type List struct {
	JSON []byte
	// Provisional says that it shows a pinned tool in place of a changed one, which a person may accept at any time.
	Provisional bool
}

// List returns what a caller may see of a catalog. Apart from its name, each item is as its server sent it.
func (g *Gate) List(ctx context.Context, f *rpc.Family, catalog *upstream.Catalog, caller *call.Caller) (list List, err error) {
	if err := g.AwaitRules(ctx); err != nil {
		return list, err
	}
	if err := g.current().CatchUp(); err != nil {
		return list, err
	}
	entries, size := make([]*upstream.Entry, len(catalog.Items)), 64
	for i, item := range catalog.Items {
		entries[i], size = item.Entry, size+len(item.Definition.Raw())+len(item.Listed)
	}
	all, err := g.knowAll(ctx, entries)
	if err != nil {
		return list, err
	}
	text, separator := slices.Grow([]byte(`{"`+f.Plural+`":[`), size), ""
	for i, k := range all {
		if !k.plan.Hidden(caller) {
			shown := k.shown
			if catalog.Legacy {
				shown = withObjectOutput(shown)
			}
			renamed := jsontree.Edit{Old: shown.Get(f.Key), New: jsontree.AppendQuote(nil, catalog.Items[i].Listed)}
			text, separator = shown.AppendEdited(append(text, separator...), renamed), ","
			list.Provisional = list.Provisional || k.change != nil
		}
	}
	if f == rpc.Tools && (list.Provisional || g.current().Rules.MayHold(caller)) {
		text = append(append(text, separator...), resumeDefinition...)
	}
	list.JSON = append(text, "]}"...)
	return list, nil
}

// withObjectOutput drops an output schema of any other type, which a legacy client would refuse along with the whole list.
func withObjectOutput(tool jsontree.Value) jsontree.Value {
	if output := tool.Get("outputSchema"); output.Exists() && string(output.Get("type").Text()) != "object" {
		return jsontree.MustParse(string(tool.AppendWith(nil, jsontree.Member{Name: "outputSchema"})))
	}
	return tool
}
