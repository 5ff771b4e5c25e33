// Package vectors holds an SDK's conformance guest to the cases in abi/vectors.json, on the real engine.
// A case passes only if all of its output is as wanted, twice over and for the same fuel.
package vectors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// A Failure is a case that a guest did not pass.
type Failure struct {
	Name    string `json:"name"`
	Problem string `json:"problem"`
}

func (f Failure) String() string { return f.Name + ": " + f.Problem }

// Run returns the cases that a conformance guest fails. An error means that the module did not load.
func Run(ctx context.Context, binary []byte) ([]Failure, error) {
	engine, err := wasm.NewEngine("")
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	module, err := engine.Load(ctx, binary, 0)
	if err != nil {
		return nil, err
	}
	var failures []Failure
	cases := jsontree.MustParse(strings.ReplaceAll(abi.Vectors, "<LONG>", strings.Repeat(`é\n-`, 20_000)))
	for c := range cases.Children() {
		if err := check(ctx, module, c); err != nil {
			failures = append(failures, Failure{c.Get("name").AsString(), err.Error()})
		}
	}
	return failures, nil
}

var roles = map[string]func(*wasm.Plugin, context.Context, *call.Question, *wasm.Trace) (wasm.Output, error){
	abi.Decide: (*wasm.Plugin).Decide, abi.Project: (*wasm.Plugin).Project, abi.Screen: (*wasm.Plugin).Screen,
}

func check(ctx context.Context, module *wasm.Module, c jsontree.Value) error {
	want := c.Get("want")
	plugin, err := module.Configure(ctx, wasm.Setup{Settings: c.Get("settings"), Facts: facts(c.Get("facts"))})
	if err != nil {
		return compareFault(err, want)
	}
	role := c.Get("run").AsString()
	var fuel [2]uint64
	for i := range fuel {
		var trace wasm.Trace
		out, err := roles[role](plugin, ctx, question(c), &trace)
		if err != nil {
			err = compareFault(err, want)
		} else {
			err = compare(fields(role, out, trace.Log), want)
		}
		if err != nil {
			return err
		}
		fuel[i] = out.Fuel
	}
	if fuel[0] != fuel[1] {
		return fmt.Errorf("the fuel was %d and then %d", fuel[0], fuel[1])
	}
	return nil
}

func question(c jsontree.Value) *call.Question {
	return &call.Question{
		Call: &call.Call{
			Target:    call.NewTool("files", call.Digest{}, c.Get("tool").AsString(), jsontree.MustParse("{}")),
			Caller:    call.NewCaller("ana", []string{"notes:read"}, nil, "vectors"),
			Arguments: c.Get("arguments"),
		},
		Time: time.Unix(1767225600, 0), Tokens: []string{"seen"}, Result: c.Get("result"),
	}
}

func facts(granted jsontree.Value) map[string]wasm.Fact {
	facts := map[string]wasm.Fact{}
	for answers := range granted.Children() {
		facts[answers.Key().AsString()] = func(arg []byte) ([]byte, error) {
			if answer := answers.Get(string(arg)); answer.Exists() {
				return answer.Raw(), nil
			}
			return nil, errors.New("the case has no answer for this argument")
		}
	}
	return facts
}

// A field is one part of an output as JSON, which is empty if the plugin left it out.
type field struct {
	name string
	json []byte
}

func fields(role string, out wasm.Output, log string) []field {
	text := func(s string) []byte { return unless(s == "", jsontree.AppendQuote(nil, s)) }
	number := func(n int) []byte { return unless(n == 0, []byte(strconv.Itoa(n))) }
	return []field{
		{"fault", nil}, {"verdict", unless(role == abi.Project, text(out.Verdict.String()))},
		{"reason", text(out.Reason)}, {"role", text(out.Role)},
		{"approvers", number(out.Approvers)}, {"ttl", number(int(out.TTL.Seconds()))},
		{"risk", out.Risk}, {"fallback", out.Fallback}, {"tokens", unless(out.Tokens == nil, call.Marshal(out.Tokens))},
		{"log", text(log)}, {"json", out.JSON},
	}
}

func unless(empty bool, json []byte) []byte {
	if empty {
		return nil
	}
	return json
}

func compare(fields []field, want jsontree.Value) error {
	for _, f := range fields {
		got, _ := jsontree.Parse(f.json) // absent if empty
		if wanted := want.Get(f.name); got.Exists() != wanted.Exists() || got.Exists() && got.Digest() != wanted.Digest() {
			return fmt.Errorf("%s is %.300s, want %.300s", f.name, cmp.Or(string(f.json), "missing"), cmp.Or(string(wanted.Raw()), "none"))
		}
	}
	return nil
}

func compareFault(err error, want jsontree.Value) error {
	fault, ok := errors.AsType[*wasm.Fault](err)
	if !ok {
		return err
	}
	if string(fault.Code) != want.Get("fault").AsString() || !strings.Contains(fault.Message, want.Get("reason").AsString()) {
		return fmt.Errorf("got the fault %s (%w), want %.300s", fault.Code, fault, want.Raw())
	}
	return nil
}
