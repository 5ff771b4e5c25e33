package upstream

import (
	"context"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/internal/version"
)

// Limits on one server's listing, far above what real servers have.
const (
	maxTools = 20_000
	maxPages = 2_000
)

// A client speaks MCP to one server over a session.
type client struct {
	*session
	hasTools     bool
	instructions string
}

func (c *client) handshake(ctx context.Context) error {
	result, _, err := c.ask(ctx, "initialize", map[string]any{
		"protocolVersion": rpc.Revisions[0],
		"capabilities":    struct{}{},
		"clientInfo":      map[string]string{"name": "tollgate", "version": version.String()},
	})
	if err != nil {
		return fmt.Errorf("the handshake failed: %w", err)
	}
	if revision := result.Get("protocolVersion").AsString(); !slices.Contains(rpc.Revisions, revision) {
		return fmt.Errorf("it speaks revision %.40q of MCP: use a server that speaks one of %v", revision, rpc.Revisions)
	}
	c.hasTools, c.instructions = result.Get("capabilities", "tools").Exists(), result.Get("instructions").AsString()
	return c.out.Notify("notifications/initialized")
}

// Instructions returns the server's advice to the model.
func (c *client) Instructions() string { return c.instructions }

// Tools walks all pages of the server's list.
func (c *client) Tools(ctx context.Context) (tools []jsontree.Value, err error) {
	params, cursors, size := map[string]string{}, map[string]bool{}, 0
	for {
		page, refused, err := c.ask(ctx, "tools/list", params)
		if refused && !c.hasTools {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for tool := range page.Get("tools").Children() {
			// Policies read the definition, so it must be as unambiguous as a call.
			if definition, err := jsontree.Parse(tool.Raw()); err == nil {
				tools = append(tools, definition)
			} else {
				c.log.Warn("left out a tool whose definition cannot be read", "cause", err)
			}
		}
		if size += len(page.Raw()); size > jsontree.MaxBytes || len(tools) > maxTools || len(cursors) > maxPages {
			return nil, fmt.Errorf("the list is over the limit of %d tools, %d pages or %d MiB", maxTools, maxPages, jsontree.MaxBytes>>20)
		}
		next := page.Get("nextCursor")
		if next.Kind() != jsontree.String {
			return tools, nil
		}
		cursor := next.AsString()
		if cursor == "" || cursors[cursor] {
			c.log.Warn("ended the listing at a cursor that does not advance")
			return tools, nil
		}
		params["cursor"], cursors[cursor] = cursor, true
	}
}

// Call sends the judged argument bytes in an envelope of the gateway's own.
func (c *client) Call(ctx context.Context, judged *call.Call, listener call.Listener) (call.Answer, error) {
	return c.request(ctx, "tools/call", listener, func(id []byte) [][]byte {
		params := append(make([][]byte, 0, 7), []byte(`{"name":`), judged.Values.Name.Raw())
		if judged.Arguments.Exists() {
			params = append(params, []byte(`,"arguments":`), judged.Arguments.Raw())
		}
		if token := judged.Meta.Get("progressToken"); token.Exists() {
			params = append(params, []byte(`,"_meta":`), judged.Meta.AppendEdited(nil, jsontree.Edit{Old: token, New: id}))
		} else if judged.Meta.Exists() {
			params = append(params, []byte(`,"_meta":`), judged.Meta.Raw())
		}
		return append(params, []byte(`}`))
	})
}

// ask makes a request on the gateway's own account. Refused means that the server answered with an error.
func (c *client) ask(ctx context.Context, method string, params any) (result jsontree.Value, refused bool, err error) {
	answer, err := c.request(ctx, method, nil, func([]byte) [][]byte { return [][]byte{call.Marshal(params)} })
	if err != nil {
		return result, false, err
	}
	if answer.Error {
		return result, true, fmt.Errorf("it answered %.300s", answer.JSON)
	}
	result, err = jsontree.Outline(answer.JSON, 2)
	return result, false, err
}
