package plugins_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm"
	"github.com/tollgate-mcp/tollgate/plugins"
)

// This file runs the embedded module on the real engine, for the tests of every standard policy.

const (
	deny   = call.Deny
	review = call.Review
	allow  = call.Allow
	pass   = call.Pass
)

var (
	reader   = newTool("read_file", `{"annotations":{"readOnlyHint":true}}`)
	writer   = newTool("write_file", `{"annotations":{"readOnlyHint":false}}`)
	unmarked = newTool("run", `{}`)
)

func newTool(name, definition string) *call.Target {
	return call.NewTool("files", call.Digest{}, name, jsontree.MustParse(definition))
}

var loadStandard = sync.OnceValues(func() (*wasm.Module, error) {
	engine, err := wasm.NewEngine("")
	if err != nil {
		return nil, err
	}
	return engine.Load(context.Background(), plugins.Standard, 0)
})

type grants = map[string]wasm.Fact

func configure(t testing.TB, name, settings string, facts grants) (*wasm.Plugin, error) {
	t.Helper()
	module, err := loadStandard()
	if err != nil {
		t.Fatal(err)
	}
	return module.Configure(t.Context(), wasm.Setup{Entry: name, Settings: jsontree.MustParse(settings), Facts: facts})
}

// expectRefusal checks that std/name refuses the settings, with want in its reason.
func expectRefusal(t testing.TB, name, settings string, facts grants, want string) {
	t.Helper()
	_, err := configure(t, name, settings, facts)
	if fault, ok := errors.AsType[*wasm.Fault](err); !ok || fault.Code != wasm.CodeBadSettings || !strings.Contains(fault.Message, want) {
		t.Errorf("%s gives %v, want a refusal with %q", settings, err, want)
	}
}

// A policy is a standard policy with its settings. A fault fails the test, so none passes for a denial.
type policy struct{ *wasm.Plugin }

// standard returns std/name with the settings, which are JSON like all arguments below.
func standard(t testing.TB, name, settings string, facts grants) policy {
	t.Helper()
	plugin, err := configure(t, name, settings, facts)
	if err != nil {
		t.Fatal(err)
	}
	return policy{plugin}
}

func question(tool *call.Target, arguments string) *call.Question {
	caller := call.NewCaller(call.LocalPrincipal, nil, nil, "test")
	return &call.Question{Call: &call.Call{Target: tool, Caller: caller, Arguments: jsontree.MustParse(arguments)}}
}

func (p policy) decide(t testing.TB, tool *call.Target, arguments string) wasm.Output {
	t.Helper()
	out, err := p.Decide(t.Context(), question(tool, arguments), nil)
	if err != nil {
		t.Fatalf("%s %.200s: %v", tool.Name, arguments, err)
	}
	return out
}

// expect checks a call's verdict, and that its reason holds the given text.
func (p policy) expect(t testing.TB, tool *call.Target, arguments string, verdict call.Verdict, reason string) {
	t.Helper()
	if out := p.decide(t, tool, arguments); out.Verdict != verdict || !strings.Contains(out.Reason, reason) {
		t.Errorf("%s %.200s gives %v (%s), want %v (%s)", tool.Name, arguments, out.Verdict, out.Reason, verdict, reason)
	}
}

func (p policy) project(t testing.TB, tool *call.Target, arguments string) string {
	t.Helper()
	out, err := p.Project(t.Context(), question(tool, arguments), nil)
	if err != nil {
		t.Fatalf("%s %.200s: %v", tool.Name, arguments, err)
	}
	return string(out.JSON)
}

// benchmark reports the time and fuel of a decision, without the parse.
func (p policy) benchmark(b *testing.B, tool *call.Target, arguments string, verdict call.Verdict) {
	q, ctx := question(tool, arguments), context.Background()
	for b.Loop() {
		if out, err := p.Decide(ctx, q, nil); err != nil || out.Verdict != verdict {
			b.Fatal(out.Verdict, out.Reason, err)
		}
	}
	b.ReportMetric(float64(p.decide(b, tool, arguments).Fuel), "fuel")
}
