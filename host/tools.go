package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/builtin"
	"github.com/tollgate-mcp/tollgate/host/call"
)

// A Tool is an MCP tool that runs in this process, and only for a call that the gateway has permitted.
type Tool struct {
	Name, Title, Description string
	// InputSchema is a JSON Schema that each call is held to in full before Run sees it. If it is empty, the tool takes no arguments.
	InputSchema string
	// OutputSchema, if set, describes what Run returns to clients.
	OutputSchema string
	Annotations  Annotations
	Run          Handler
}

// Annotations are ReadOnly, Destructive, Idempotent and OpenWorld: MCP's hints of how a tool behaves.
// The record of a call to a ReadOnly tool is not flushed to disk before it runs.
type Annotations = builtin.Annotations

// A Handler runs a tool, for many calls at once. A string that it returns becomes the result's text. Any other value becomes JSON
// text, and if that is an object, the structured content too. An error becomes a result marked isError, and the caller reads its text.
// Its context ends after the server's `timeout`. After a panic, or the error of a context that has ended, the call's outcome is unknown.
type Handler func(ctx context.Context, c *Call) (any, error)

// A Call is what a Handler is asked to do.
type Call struct {
	Principal string
	// Epoch and Session are those that the principal has entered, if any. A client cannot forge them.
	Epoch, Session string
	// Arguments is the object that was judged, byte for byte.
	Arguments json.RawMessage
	// Meta is the _meta object that any other server would get, or nil. No rule has looked at it.
	Meta json.RawMessage
	// Preview is the result of the tool's preview, as the rules and any reviewer saw it, or nil if the config gives it none.
	// A handler that holds it up to the state, in the transaction that changes the state, does exactly what was judged.
	Preview json.RawMessage
	// Risk is what a policy rated the call, or nil.
	Risk json.RawMessage

	caller *Caller
	server string
}

// Caller returns the one with which a handler calls tools for its principal, also after it has returned. Those calls are judged,
// limited and logged as the principal's, and are also in the group "via:SERVER", by which rules tell them from its own.
func (c *Call) Caller() *Caller {
	then, g := c.caller.identity(), c.caller.gateway
	now := g.As(then.Principal).identity
	if now() == nil { // only the issuer knows it
		now = c.caller.identity
	}
	return &Caller{g, then.Principal, func() *call.Caller { return now().Via(c.server, then) }, context.Background()}
}

// Decide is [Caller.Decide] for this call's caller and another tool of the same server, by its own name.
// Preview, unless it is nil, stands for the result of that tool's preview.
func (c *Call) Decide(ctx context.Context, tool string, arguments, preview any) (Decision, error) {
	r, err := c.caller.request(ctx, tool, arguments)
	if err != nil {
		return Decision{}, err
	}
	if r.Supposed, err = encode(preview); err != nil {
		return Decision{}, fmt.Errorf("the preview's members cannot be judged: %w", err)
	}
	if !r.Rename(ctx, c.server) {
		return Decision{}, fmt.Errorf("%w: server %q has no %q", ErrUnknownTool, c.server, tool)
	}
	return c.caller.decide(ctx, r)
}

// With returns a Handler that decodes the arguments for run. Their names must match the json tags of In in letter case too.
func With[In any](run func(ctx context.Context, c *Call, in In) (any, error)) Handler {
	return func(ctx context.Context, c *Call) (any, error) {
		in, err := builtin.Decode[In](c.Arguments)
		if err != nil {
			return nil, err
		}
		return run(ctx, c, in)
	}
}

// embed checks a program's tools, and turns them into servers.
func (g *Gateway) embed(tools map[string][]Tool) (map[string]builtin.Server, error) {
	servers := map[string]builtin.Server{}
	for name, list := range tools {
		server := builtin.Server{}
		for _, t := range list {
			tool := t.builtin(g)
			if err := t.check(tool, server); err != nil {
				return nil, fmt.Errorf("tool %q of server %q: %w", t.Name, name, err)
			}
			server = append(server, tool)
		}
		servers[name] = server.Checked()
	}
	return servers, nil
}

func (t Tool) check(built builtin.Tool, earlier builtin.Server) error {
	switch {
	case t.Name == "" || t.Run == nil:
		return errors.New("give it both a Name and a Run")
	case slices.ContainsFunc(earlier, func(other builtin.Tool) bool { return other.Name == t.Name }):
		return errors.New("another has the same name: give each its own")
	}
	_, err := built.Checker()
	return err
}

func (t Tool) builtin(g *Gateway) builtin.Tool {
	return builtin.Tool{
		Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.InputSchema, OutputSchema: t.OutputSchema, Annotations: t.Annotations,
		Run: func(ctx context.Context, c *call.Call) (any, error) {
			// The copies keep a handler from changing what was judged, which screening reads afterwards.
			return t.Run(ctx, &Call{
				Principal: c.Caller.Principal, Epoch: c.Meta.Get(call.MetaEpoch).AsString(), Session: c.Meta.Get(call.MetaSession).AsString(),
				Arguments: slices.Clone(c.Input().Raw()), Meta: slices.Clone(c.Meta.Raw()), Preview: slices.Clone(c.Previewed.Raw()), Risk: slices.Clone(c.Risk),
				caller: &Caller{g, c.Caller.Principal, func() *call.Caller { return c.Caller }, context.Background()}, server: c.Server,
			})
		},
	}
}
