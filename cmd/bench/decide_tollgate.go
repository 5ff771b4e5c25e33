package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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
		path, err := build("prefix")
		if err != nil {
			return nil, err
		}
		binary, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return plugin(binary, wasm.Setup{}, "")
	}
}

func stdPaths(root string) (decider, error) {
	own := filepath.Join(filepath.Dir(root), "tollgate")
	settings := call.Marshal(map[string]any{"arguments": []string{"/path"}, "roots": []string{root}, "match": "allow"})
	return plugin(plugins.Standard, wasm.Setup{
		Entry:    "paths",
		Settings: jsontree.MustParse(string(settings)),
		Facts:    map[string]wasm.Fact{"path": protect.New(own+"/tollgate.toml", own+"/state", own+"/cache").PathFact(own)},
	}, "delete_file")
}

// plugin does for each call what the gateway does to get one rule's vote. Targets and the caller are made once, as there.
// Where the policy leaves tools to the rule's selector, unselected names the one to deny. The policy still runs for it.
func plugin(binary []byte, setup wasm.Setup, unselected string) (decider, error) {
	p, err := configure(binary, setup)
	if err != nil {
		return nil, err
	}
	caller := call.NewCaller(call.LocalPrincipal, nil, nil, "bench")
	targets := map[string]*call.Target{}
	for _, name := range []string{"read_file", "write_file", "delete_file"} {
		definition := fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":%t}}`, name, name == "read_file")
		targets[name] = call.NewTool("files", call.Digest{}, name, jsontree.MustParse(definition))
	}
	return func(json []byte) (bool, error) {
		params, err := jsontree.Parse(json)
		if err != nil {
			return false, err
		}
		c := &call.Call{Target: targets[string(params.Get("name").Text())], Caller: caller, Arguments: params.Get("arguments")}
		out, err := p.Decide(cancellable, &call.Question{Call: c, Time: time.Now()}, nil)
		return out.Verdict == call.Allow && c.Name != unselected, err
	}, nil
}

func configure(binary []byte, setup wasm.Setup) (*wasm.Plugin, error) {
	engine, err := wasm.NewEngine("")
	if err != nil {
		return nil, err
	}
	module, err := engine.Load(cancellable, binary, 0)
	if err != nil {
		return nil, err
	}
	return module.Configure(cancellable, setup)
}
