package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/wasm"
	"github.com/tollgate-mcp/tollgate/plugins"
)

// cancellable is like the gateway's contexts, which cost more to watch than one that can never end.
var cancellable, _ = context.WithCancel(context.Background())

// guest returns the loader of the measured policy, built from source.
func guest(build func(name string) (string, error)) func(string) (decider, error) {
	return func(string) (decider, error) {
		p, err := guestPlugin(build)
		return deciding(p, ""), err
	}
}

func stdPaths(root string) (decider, error) {
	p, err := standardPlugin("paths", fmt.Sprintf(`{"arguments":["/path"],"roots":[%q],"match":"allow"}`, root), root)
	return deciding(p, "delete_file"), err
}

// deciding takes the tool to deny, where the policy leaves tools to the rule's selector. The policy still runs for it.
func deciding(p *wasm.Plugin, unselected string) decider {
	decide := p.Decide
	return func(json []byte) (bool, error) {
		out, c, err := ask(decide, json)
		return err == nil && out.Verdict == call.Allow && c.Name != unselected, err
	}
}

// Targets and the caller are made once, as in the gateway.
var (
	localCaller = call.NewCaller(call.LocalPrincipal, nil, nil, "bench")
	targets     = map[string]*call.Target{"read_file": newTarget("read_file"), "write_file": newTarget("write_file"), "delete_file": newTarget("delete_file")}
)

func newTarget(name string) *call.Target {
	definition := fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":%t}}`, name, name == "read_file")
	return call.NewTool("files", call.Digest{}, name, jsontree.MustParse(definition))
}

// ask does for the params of a call what the gateway does to get one plugin's answer.
func ask(entry func(context.Context, *call.Question, *wasm.Trace) (wasm.Output, error), json []byte) (wasm.Output, *call.Call, error) {
	params, err := jsontree.Parse(json)
	if err != nil {
		return wasm.Output{}, nil, err
	}
	c := &call.Call{Target: targets[string(params.Get("name").Text())], Caller: localCaller, Arguments: params.Get("arguments")}
	out, err := entry(cancellable, &call.Question{Call: c, Time: time.Now()}, nil)
	return out, c, err
}

func guestPlugin(build func(name string) (string, error)) (*wasm.Plugin, error) {
	path, err := build("prefix")
	if err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return configure(path, binary, wasm.Setup{})
}

// standardPlugin takes the gateway's own files to be beside the folder root.
func standardPlugin(name, settings, root string) (*wasm.Plugin, error) {
	own := filepath.Join(filepath.Dir(root), "tollgate")
	return configure("std", plugins.Standard, wasm.Setup{
		Entry:    name,
		Settings: jsontree.MustParse(settings),
		Facts:    map[string]wasm.Fact{"path": protect.New(own+"/tollgate.toml", own+"/state", own+"/cache").PathFact(own)},
	})
}

var (
	sharedEngine = sync.OnceValues(func() (*wasm.Engine, error) { return wasm.NewEngine("") })
	modules      = map[string]*wasm.Module{} // each is compiled once a run
)

func configure(name string, binary []byte, setup wasm.Setup) (*wasm.Plugin, error) {
	engine, err := sharedEngine()
	if err == nil && modules[name] == nil {
		modules[name], err = engine.Load(cancellable, binary, 0)
	}
	if err != nil {
		return nil, err
	}
	return modules[name].Configure(cancellable, setup)
}
