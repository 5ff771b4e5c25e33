package main

import (
	"github.com/tollgate-mcp/tollgate/host/harness/vectors"
	"github.com/tollgate-mcp/tollgate/host/loader"
)

var pluginVectorsCommand = command{
	name:     "plugin vectors",
	operands: "MODULE",
	summary:  "Hold an SDK's conformance guest to the ABI's vectors",
	example:  "tollgate plugin vectors ./conformance.wasm",
	setup:    plain(runVectors),
}

func runVectors(inv *invocation) error {
	use, cfg, err := inv.plugin()
	if err != nil {
		return err
	}
	binary, err := loader.ReadModule(use, cfg.TrustedKeys)
	var failures []vectors.Failure
	if err == nil {
		failures, err = vectors.Run(inv.ctx, binary)
	}
	if err != nil {
		return usagef("the plugin %q does not load: %w", use.Name, err)
	}
	return inv.report(map[string]any{"ok": failures == nil, "failures": failures}, failures == nil, func() {
		for _, failure := range failures {
			printLine("%s", failure)
		}
		if failures == nil {
			printLine("ok: the module passes every vector")
		} else {
			printLine("failed: %s", count(len(failures), "vector"))
		}
	})
}
