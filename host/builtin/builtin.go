// Package builtin is a server whose tools are Go functions: the gateway's own, and those of a program that embeds it.
// Only the executor runs them, so each call has been judged and recorded like one to any other server.
package builtin

import (
	"context"
	standard "encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/schema"
)

// A Tool is an MCP tool that runs in this process.
type Tool struct {
	Name, Title, Description string
	// InputSchema is a JSON Schema, which the gate holds each call to. If it is empty, the tool takes no arguments.
	InputSchema, OutputSchema string
	Annotations
	// Scope is what a caller needs for one of the gateway's own tools.
	Scope string
	// Run returns a string, which becomes text, or a value that becomes JSON. An error's text goes to the caller.
	Run func(ctx context.Context, c *call.Call) (any, error)
}

// Annotations tell clients how a tool behaves. Each is always stated, since MCP takes two of them as true when left out.
type Annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

// With returns a Run that decodes the arguments for run.
func With[In any](run func(context.Context, *call.Call, In) (any, error)) func(context.Context, *call.Call) (any, error) {
	return func(ctx context.Context, c *call.Call) (any, error) {
		in, err := Decode[In](c.Input().Raw())
		if err != nil {
			return nil, err
		}
		return run(ctx, c, in)
	}
}

// Decode reads arguments by the exact names in the json tags of In, as a policy does.
func Decode[In any](arguments []byte) (in In, err error) {
	if err := json.Unmarshal(arguments, &in, Numbers); err != nil {
		return in, fmt.Errorf("the arguments cannot be read: %w", err)
	}
	return in, nil
}

// Definition returns t as tools/list shows it.
func (t Tool) Definition() (jsontree.Value, error) {
	if t.InputSchema == "" {
		t.InputSchema = `{"type":"object","additionalProperties":false}`
	}
	text, err := json.Marshal(struct {
		Name         string         `json:"name"`
		Title        string         `json:"title,omitzero"`
		Description  string         `json:"description,omitzero"`
		InputSchema  jsontext.Value `json:"inputSchema"`
		OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
		Annotations  Annotations    `json:"annotations"`
	}{t.Name, t.Title, t.Description, jsontext.Value(t.InputSchema), append(jsontext.Value(nil), t.OutputSchema...), t.Annotations})
	if err != nil {
		return jsontree.Value{}, fmt.Errorf("a schema is not JSON: %w", err)
	}
	return jsontree.Parse(text)
}

// Checker returns the exact check of t's arguments, or what is wrong with its schemas.
func (t Tool) Checker() (func(jsontree.Value) error, error) {
	definition, err := t.Definition()
	if err != nil {
		return nil, err
	}
	if definition.Get("inputSchema", "type").AsString() != "object" {
		return nil, errors.New(`MCP takes arguments as an object: give its InputSchema "type": "object"`)
	}
	check, err := schema.Exact(definition.Get("inputSchema"))
	if err != nil {
		return nil, fmt.Errorf("its InputSchema is not a JSON Schema that stands alone, so no call could be held to it (%w): correct it, and refer only to parts of itself", err)
	}
	return check, nil
}

// A Server is a list of tools.
type Server []Tool

// Checked returns s with each Run held to all of its InputSchema. The gate passes what is in doubt, and leaves that to the server.
func (s Server) Checked() Server {
	checked := slices.Clone(s)
	for i, t := range s {
		exact := sync.OnceValues(t.Checker)
		checked[i].Run = func(ctx context.Context, c *call.Call) (any, error) {
			check, err := exact()
			if err == nil {
				err = check(c.Input())
			}
			if err != nil {
				return nil, fmt.Errorf("nothing ran, since the arguments do not fit the tool's schema: %w", err)
			}
			return t.Run(ctx, c)
		}
	}
	return checked
}

// Tools returns the definition of each tool.
func (s Server) Tools(context.Context) (definitions []jsontree.Value, err error) {
	definitions = make([]jsontree.Value, len(s))
	for i, tool := range s {
		if definitions[i], err = tool.Definition(); err != nil {
			return nil, err
		}
	}
	return definitions, nil
}

// Vet refuses nothing: that is for the rules.
func (Server) Vet(*call.Call) error { return nil }

// Close has nothing to release.
func (Server) Close() error { return nil }

// Call runs one of the tools. If that was cut short, or its result cannot be written, the outcome is unknown.
func (s Server) Call(ctx context.Context, c *call.Call, _ call.Listener) (call.Answer, error) {
	result, err := s[slices.IndexFunc(s, func(t Tool) bool { return t.Name == c.Name })].Run(ctx, c)
	if err != nil && errors.Is(err, ctx.Err()) {
		return call.Answer{}, err
	} else if err != nil {
		return call.TextResult(err.Error(), true, nil), nil
	}
	if text, ok := result.(string); ok {
		return call.TextResult(text, false, nil), nil
	}
	text, err := json.Marshal(result, Numbers, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return call.Answer{}, fmt.Errorf("the tool's result cannot be written as JSON: %w", err)
	}
	answer := call.TextResult(string(text), false, nil)
	if text[0] == '{' { // all that a legacy client takes as structured
		answer = answer.With(jsontree.Member{Name: "structuredContent", JSON: text})
	}
	return answer, nil
}

// Numbers treats the standard library's json.Number as that library does. Without it, one would be taken for a string.
var Numbers = json.JoinOptions(
	json.WithMarshalers(json.MarshalFunc(func(n standard.Number) ([]byte, error) { return standard.Marshal(n) })),
	json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, n *standard.Number) error { return standard.Unmarshal(text, n) })),
)
