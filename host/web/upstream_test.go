package web_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const upstreamFlag = "-be-the-upstream"

// TestMain makes the test binary a server too. That appends what happens to it to the file that it is given.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == upstreamFlag {
		record := must(os.OpenFile(os.Args[2], os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
		fmt.Fprintln(record, "started")
		_ = newUpstream(func(event string) { fmt.Fprintln(record, event) }).Run(context.Background(), &mcp.StdioTransport{})
		fmt.Fprintln(record, "stopped")
		return
	}
	os.Exit(m.Run())
}

func newUpstream(record func(string)) *mcp.Server {
	type arguments struct {
		Text string `json:"text"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "up", Version: "1"}, nil)
	// A tool returns its text, or a request for the client.
	add := func(name string, run func(context.Context, *mcp.CallToolRequest, string) any) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, req *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
			record("called " + name)
			answer := run(ctx, req, in.Text)
			if question, ok := answer.(mcp.InputRequest); ok {
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": question}}, nil, nil
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(answer)}}}, nil, nil
		})
	}
	for _, name := range []string{"echo", "write"} {
		add(name, func(_ context.Context, _ *mcp.CallToolRequest, text string) any { return text })
	}
	add("pid", func(context.Context, *mcp.CallToolRequest, string) any { return os.Getpid() })
	add("flood", func(context.Context, *mcp.CallToolRequest, string) any { return strings.Repeat("x", 12<<20) })
	add("sleep", func(ctx context.Context, _ *mcp.CallToolRequest, text string) any {
		select {
		case <-time.After(must(time.ParseDuration(text))):
		case <-ctx.Done():
			record("cancelled")
		}
		return "slept"
	})
	add("progress", func(ctx context.Context, req *mcp.CallToolRequest, text string) any {
		_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Message: text, Progress: 1})
		return text
	})
	add("ask", func(_ context.Context, req *mcp.CallToolRequest, text string) any {
		if answer, ok := req.Params.InputResponses["q"].(*mcp.ElicitResult); ok {
			return answer.Content["name"]
		}
		return &mcp.ElicitParams{Message: text, RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{"name": map[string]any{"type": "string"}}}}
	})
	add("roots", func(_ context.Context, req *mcp.CallToolRequest, _ string) any {
		if answer, ok := req.Params.InputResponses["q"].(*mcp.ListRootsResult); ok && len(answer.Roots) > 0 { //nolint:staticcheck // servers still ask for roots
			return answer.Roots[0].URI
		}
		return &mcp.ListRootsParams{} //nolint:staticcheck // as above
	})
	return server
}
