package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func TestMain(m *testing.M) {
	os.Unsetenv("JEV_API_KEY")
	testenv.RunAtHome(m)
}

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type fields = map[string]any

const marker = "MARKER-91c4"

// project returns a folder with a README whose text has the marker.
func project(t *testing.T) string {
	root := t.TempDir()
	value(0, os.WriteFile(filepath.Join(root, "README.md"), []byte("# Title\r\n\r\nFirst "+marker+"\r\nparagraph.\r\n\r\nSecond.\r\n"), 0o600))
	return root
}

type client struct {
	*mcp.ClientSession
	t *testing.T
}

func connect(t *testing.T, serve func(context.Context, io.Reader, io.Writer) error) client {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { out.CloseWithError(serve(context.Background(), in, out)) })
	session := value(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: answers, Writer: requests}, nil))
	t.Cleanup(func() { session.Close(); serving.Wait() })
	return client{session, t}
}

// try decodes a call's result, or returns its text as an error.
func try[T any](c client, tool string, arguments fields) (decoded T, err error) {
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return decoded, err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return decoded, errors.New(text)
	}
	err = json.Unmarshal([]byte(text), &decoded)
	return decoded, err
}

func (c client) run(task string, maxSteps int) trace {
	return value(try[trace](c, "controlled_agent_run", fields{"task": task, "max_steps": maxSteps}))
}

func (c client) resume(paused trace) (trace, error) {
	return try[trace](c, "approve_action", fields{"run_id": paused.RunID, "action_id": paused.PendingAction.ActionID})
}

// A rig is the agent under its own config, with a real MCP client.
type rig struct {
	client
	agent   *agent
	gateway *host.Gateway
	owner   *host.Reviewer
	home    home
	root    string
}

// newRig adds more to the config.
func newRig(t *testing.T, a *agent, more string) rig {
	r := rig{agent: a, home: home(t.TempDir()), root: project(t)}
	value(r.home.add("", firstConfig+more))
	r.gateway = value(a.open(t.Context(), r.home, r.root, host.Options{}))
	t.Cleanup(func() { r.gateway.Close() })
	r.owner, r.client = value(r.gateway.Owner()), connect(t, r.gateway.Serve)
	return r
}

// act runs a plan of these actions, and also returns what the planner saw.
func (r rig) act(maxSteps int, actions ...proposal) (shown trace, seen []observation) {
	r.agent.loop.plan = func(_ context.Context, _ string, now []observation) (move, error) {
		if seen = now; len(seen) == len(actions) {
			return move{output: "done"}, nil
		}
		return move{action: &actions[len(seen)]}, nil
	}
	shown = r.run("a task", maxSteps)
	return shown, seen
}

func action(tool string, arguments fields) proposal {
	return proposal{Tool: tool, Arguments: arguments, Description: "DESCRIBED"}
}

func statuses(t trace) (all []string) {
	for _, s := range t.Steps {
		all = append(all, s.ExecutionStatus)
	}
	return append(all, t.Status)
}

func text(v any) string { return string(value(json.Marshal(v))) }
