package e2e

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

type (
	sumInput struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	number struct {
		N int `json:"n"`
	}
)

// serveWithSDK is a server on the official Go SDK. All of its tools have a strict output schema.
func serveWithSDK(state string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "go-sdk", Version: "1"}, nil)
	for _, name := range []string{"add", "add_reviewed", "add_guarded"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, r *mcp.CallToolRequest, in sumInput) (*mcp.CallToolResult, number, error) {
			err := r.Session.Ping(ctx, nil)
			if token := r.Params.GetProgressToken(); err == nil && token != nil {
				err = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: 1})
			}
			return nil, number{in.A + in.B}, err
		})
	}
	store, err := ledger.Open(context.Background(), config.Storage{State: state}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for name, readOnly := range map[string]bool{"count": false, "count_read_only": true} {
		tool := &mcp.Tool{Name: name, Description: "Counts the decisions in the audit log", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
		mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (_ *mcp.CallToolResult, found number, _ error) {
			for event, err := range store.Events(ctx, audit.Filter{}) {
				if err != nil {
					return nil, found, err
				} else if event.Type == audit.Decision {
					found.N++
				}
			}
			return nil, found, nil
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
}

func TestTheUpstreamFindsTheDecisionAlreadyInTheLog(t *testing.T) {
	s := newSite(t)
	s.peer("up", "go-sdk", s.path("state"))
	g := s.configure(allowAll).serve()
	for i := range 40 {
		answer := g.Call([]string{"count", "count_read_only"}[i%2], "{}")
		equal(t, "decisions that the server found", ran(t, answer), `{"n":`+strconv.Itoa(i+1)+`}`)
	}
}

func TestTheGoSDKOnBothSides(t *testing.T) {
	s := newSite(t)
	s.peer("up", "go-sdk", s.path("state"))
	s.configure(`review.hold = "0s"
		rules = [
			{ tools = ["add"], decision = "allow" },
			{ tools = ["add_reviewed"], decision = "review" },
			{ tools = ["add_guarded"], policy = "std/paths", settings = { arguments = ["/path"], roots = ['$DIR/proj'], match = "allow" } },
		]`)
	progress := make(chan any, 1)
	client := mcp.NewClient(&mcp.Implementation{Name: "go-sdk", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { progress <- r.Params.ProgressToken },
	})
	ctx, done := context.WithTimeout(t.Context(), mcptest.Patience)
	defer done()
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: s.command("serve")}, nil)
	check(t, err)
	defer func() { check(t, session.Close()) }()

	list, err := session.ListTools(ctx, nil)
	check(t, err)
	equal(t, "tools, with tollgate_resume", len(list.Tools), 4)
	add := func(tool string, meta mcp.Meta) *mcp.CallToolResult {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: sumInput{2, 3}, Meta: meta})
		check(t, err)
		return result
	}
	notice := func(result *mcp.CallToolResult, verdict string) (id string) {
		decision, _ := result.Meta["tollgate/decision"].(map[string]any)
		equal(t, "a notice", []any{result.IsError, result.StructuredContent, decision["verdict"]}, []any{true, nil, verdict})
		id, _ = decision["id"].(string)
		return id
	}
	const five = "map[n:5]"

	equal(t, "the sum", fmt.Sprint(add("add", mcp.Meta{"progressToken": "mine"}).StructuredContent), five)
	select {
	case token := <-progress:
		equal(t, "the progress token", token, "mine")
	case <-ctx.Done():
		t.Fatal("no progress came")
	}
	notice(add("add_guarded", nil), "deny")
	s.run("approve", notice(add("add_reviewed", nil), "review"))
	equal(t, "the approved sum", fmt.Sprint(add("add_reviewed", nil).StructuredContent), five)
	if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "count"}); err == nil {
		t.Error("a hidden tool was called")
	}
}
