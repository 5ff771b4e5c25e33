package wasm

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const answerRemedy = `answer with one object, such as {"verdict": "allow"} or {"verdict": "deny", "reason": "why"}`

func badAnswer(format string, args ...any) { panic(faultf(CodeBadReturn, format, args...)) }

// parseAnswer pays for and reads the JSON that a flavour gave.
func (r *run) parseAnswer(text []byte, remedy string) jsontree.Value {
	r.charge(abi.FuelText * len(text))
	v, err := jsontree.Parse(text)
	if err != nil {
		badAnswer("the plugin's answer %.60q is not one JSON value (%v): %s", text, err, remedy)
	}
	return v
}

// putAnswer makes the output of an answer. All of it is checked, whichever part the role needs.
func (r *run) putAnswer(answer jsontree.Value) {
	if answer.Kind() != jsontree.Object {
		badAnswer("the plugin answered %#.60q, which is not an object: %s", answer.Raw(), answerRemedy)
	}
	r.out = Output{}
	var hasVerdict bool
	for v := range answer.Children() {
		switch name := v.Key().Text(); string(name) {
		case "verdict":
			if r.out.Verdict, hasVerdict = call.ParseVerdict(v.AsString()); !hasVerdict {
				badAnswer(`the plugin answered with the verdict %#.60q: use "deny", "review", "allow" or "pass"`, v.Raw())
			}
		case "reason", "role", "approvers", "ttl", "risk", "fallback":
			r.putOutput(putting{append([]byte{'/'}, name...), v.Kind(), v.Text()})
		case "tokens":
			putting{[]byte("/tokens"), v.Kind(), nil}.check(0, 0, jsontree.Array)
			for token := range v.Children() {
				r.putOutput(putting{[]byte("/tokens/-"), token.Kind(), token.Text()})
			}
		case "projection":
			putting{[]byte("/projection"), v.Kind(), nil}.check(0, 0, jsontree.Object)
			if r.role == Project {
				r.out.JSON = bytes.Clone(v.Raw())
				_ = (*jsontext.Value)(&r.out.JSON).Compact() // it has just been parsed
			}
		default:
			misuse("its answer has the unknown member %.100q: use verdict, reason, role, approvers, ttl, risk, fallback, tokens or projection", name)
		}
	}
	switch {
	case r.role == Project && r.out.JSON == nil:
		badAnswer(`the plugin's answer has no projection: add one, such as "projection": {}, or name another plugin for the projection`)
	case r.role != Project && !hasVerdict:
		badAnswer("the plugin's answer has no verdict: %s", answerRemedy)
	}
}
