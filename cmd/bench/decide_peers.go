package main

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"github.com/cedar-policy/cedar-go"
	extism "github.com/extism/go-sdk"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
)

const (
	celPolicy = `(name == "read_file" || name == "write_file") &&
		arguments.path.startsWith("/srv/project/") && !arguments.path.contains("..")`

	cedarPolicy = `permit (principal, action in [Action::"read_file", Action::"write_file"], resource)
		when { context.path like "/srv/project/*" && !(context.path like "*..*") };`

	regoPolicy = `package bench

default allow := false

allow if {
	input.name in {"read_file", "write_file"}
	startswith(input.arguments.path, "/srv/project/")
	not contains(input.arguments.path, "..")
}`
)

// params is a call whose arguments have the type A. It is also CEL's activation, which spares a map.
type params[A any] struct {
	Name      string `json:"name"`
	Arguments A      `json:"arguments"`
}

func (p *params[A]) Parent() cel.Activation { return nil }

func (p *params[A]) ResolveName(name string) (any, bool) {
	if name == "name" {
		return types.String(p.Name), true
	}
	return p.Arguments, name == "arguments"
}

// celOnMaps lets a policy read any argument, as a gateway must.
func celOnMaps(string) (decider, error) {
	return celOn[map[string]any](cel.Variable("arguments", cel.MapType(cel.StringType, cel.DynType)))
}

type pathArguments struct {
	Path string `json:"path"`
}

// celOnStructs is faster, but needs a Go type for each policy.
func celOnStructs(string) (decider, error) {
	kind := reflect.TypeFor[pathArguments]()
	native, err := types.NewNativeType(kind)
	if err != nil {
		return nil, err
	}
	return celOn[*pathArguments](ext.NativeTypes(kind, ext.ParseStructTag("json")), cel.Variable("arguments", cel.ObjectType(native.TypeName())))
}

func celOn[A any](options ...cel.EnvOption) (decider, error) {
	env, err := cel.NewEnv(append(options, cel.Variable("name", cel.StringType))...)
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(celPolicy)
	if err := issues.Err(); err != nil {
		return nil, err
	}
	program, err := env.Program(checked, cel.EvalOptions(cel.OptOptimize))
	return func(text []byte) (bool, error) {
		var call params[A]
		if err := json.Unmarshal(text, &call); err != nil {
			return false, err
		}
		out, _, err := program.Eval(&call)
		return out == types.True, err
	}, err
}

// cedarGo builds the context from a map, since a Record's own UnmarshalJSON parses each value again.
func cedarGo(string) (decider, error) {
	policies, err := cedar.NewPolicySetFromBytes("policy.cedar", []byte(cedarPolicy))
	principal, resource, entities := cedar.NewEntityUID("User", "local"), cedar.NewEntityUID("Server", "files"), cedar.EntityMap{}
	return func(text []byte) (bool, error) {
		var call params[map[cedar.String]string]
		if err := json.Unmarshal(text, &call); err != nil {
			return false, err
		}
		arguments := make(cedar.RecordMap, len(call.Arguments))
		for name, value := range call.Arguments {
			arguments[name] = cedar.String(value)
		}
		decision, diagnostic := cedar.Authorize(policies, entities, cedar.Request{
			Principal: principal, Action: cedar.NewEntityUID("Action", cedar.String(call.Name)), Resource: resource, Context: cedar.NewRecord(arguments),
		})
		if len(diagnostic.Errors) > 0 {
			return false, fmt.Errorf("%v", diagnostic.Errors)
		}
		return decision == cedar.Allow, nil
	}, err
}

func opa(string) (decider, error) {
	ctx, store := context.Background(), inmem.New()
	query, err := rego.New(rego.Query("data.bench.allow"), rego.Module("policy.rego", regoPolicy), rego.Store(store)).PrepareForEval(ctx)
	if err != nil {
		return nil, err
	}
	txn, err := store.NewTransaction(ctx)
	return func(text []byte) (bool, error) {
		var call any
		if err := json.Unmarshal(text, &call); err != nil {
			return false, err
		}
		value, err := ast.InterfaceToValue(call)
		if err != nil {
			return false, err
		}
		found, err := query.Eval(ctx, rego.EvalParsedInput(value), rego.EvalTransaction(txn), rego.EvalMetrics(metrics.NoOp()))
		return found.Allowed(), err
	}, err
}

func extismGo(string) (decider, error) {
	path, err := buildGoGuest("extism")
	if err != nil {
		return nil, err
	}
	manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmFile{Path: path}}}
	instance, err := extism.NewPlugin(context.Background(), manifest, extism.PluginConfig{EnableWasi: true}, nil)
	return func(text []byte) (bool, error) {
		status, out, err := instance.Call("decide", text)
		if err == nil && (status != 0 || len(out) != 1) {
			err = fmt.Errorf("the plugin gave status %d and output %q", status, out)
		}
		return err == nil && out[0] == 1, err
	}, err
}
