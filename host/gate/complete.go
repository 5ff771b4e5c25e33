package gate

import (
	"bytes"
	"context"
	"slices"

	"github.com/yosida95/uritemplate/v3"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// maxCompletions is the protocol's limit on the values of one answer.
const maxCompletions = 100

// withoutDenied drops the completions of a template with which it would name a resource that the caller may not read.
func (g *Gate) withoutDenied(ctx context.Context, c *call.Call, template string, params jsontree.Value, answer call.Answer) call.Answer {
	if c.Kind != call.KindTemplate || answer.Error {
		return answer
	}
	result, err := jsontree.Parse(answer.JSON)
	if err != nil {
		return orError(answer, err)
	}
	variables := uritemplate.Values{}
	for known := range params.Get("context", "arguments").Children() {
		variables.Set(known.Key().AsString(), uritemplate.String(known.AsString()))
	}
	expander, err := uritemplate.New(template)
	completion := result.Get("completion")
	offered := slices.Collect(completion.Get("values").Children())
	var kept [][]byte
	for _, value := range offered[:min(len(offered), maxCompletions)] {
		if variables.Set(params.Get("argument", "name").AsString(), uritemplate.String(value.AsString())); err != nil {
			break
		}
		if address, err := expander.Expand(variables); err == nil && g.mayRead(ctx, c.Target, c.Caller, address) {
			kept = append(kept, value.Raw())
		}
	}
	if len(kept) == len(offered) {
		return answer
	}
	values := jsontree.Member{Name: "values", JSON: slices.Concat([]byte("["), bytes.Join(kept, []byte(",")), []byte("]"))}
	return answer.With(jsontree.Member{Name: "completion", JSON: completion.AppendWith(nil, values, jsontree.Member{Name: "total"})})
}
