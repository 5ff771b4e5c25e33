package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
)

func regoSource(name string) string { return "guest/rego/" + name + ".rego" }

func buildRegoGuest(name string) (string, error) {
	return build(name+".tar.gz", nil, "opa", "build", "-t", "wasm", "-e", "bench/decision", "-o", output, regoSource(name))
}

// opaOnGuest runs the source of tollgate-rego as a prepared query. Its input is only the tool and the arguments.
func opaOnGuest(string) (decider, error) {
	source, err := os.ReadFile(regoSource("prefix"))
	if err != nil {
		return nil, err
	}
	ctx, store := context.Background(), inmem.New()
	query, err := rego.New(rego.Query("data.bench.decision"), rego.Module("prefix.rego", string(source)), rego.Store(store)).PrepareForEval(ctx)
	if err != nil {
		return nil, err
	}
	txn, err := store.NewTransaction(ctx)
	return func(text []byte) (bool, error) {
		var call params[any]
		if err := json.Unmarshal(text, &call); err != nil {
			return false, err
		}
		input, err := ast.InterfaceToValue(map[string]any{"tool": call.Name, "arguments": call.Arguments})
		if err != nil {
			return false, err
		}
		found, err := query.Eval(ctx, rego.EvalParsedInput(input), rego.EvalTransaction(txn), rego.EvalMetrics(metrics.NoOp()))
		answer, _ := rego.ResultValue[map[string]any](found)
		return answer["verdict"] == "allow", err
	}, err
}
