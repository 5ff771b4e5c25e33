// Package loader turns a config into what runs: rules with their plugins, and servers to start.
// A config loads whole or not at all, and each fault names its file and line.
package loader

import (
	"context"
	"errors"
	"runtime"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// Rules loads the config's rules. Their modules are released once nothing refers to the set,
// so a call that is still being judged by replaced rules keeps them.
func Rules(ctx context.Context, engine *wasm.Engine, cfg *config.Config, own *protect.Set) (*policy.Set, error) {
	var faults []error
	for _, rule := range cfg.Rules {
		faults = append(faults, rule.Err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	loaded, err := loadModules(ctx, engine, pluginUses(cfg))
	if err != nil {
		return nil, err
	}
	facts := map[string]wasm.Fact{"path": own.PathFact(cfg.Dir)}
	set := &policy.Set{Default: cfg.Default, Guards: []policy.Guard{selfProtection(cfg, own)}}
	parts := [][]byte{{byte(cfg.Default)}}
	for _, configured := range cfg.Rules {
		rule, err := loaded.rule(ctx, configured, facts)
		faults = append(faults, err)
		set.Rules, parts = append(set.Rules, rule), append(parts, []byte(rule.Name), rule.Digest[:])
	}
	if err := errors.Join(faults...); err != nil {
		loaded.close()
		return nil, err
	}
	set.Digest = call.DigestOf(parts...)
	runtime.AddCleanup(set, modules.close, loaded)
	return set, nil
}

func pluginUses(cfg *config.Config) (uses []*config.PluginUse) {
	for _, rule := range cfg.Rules {
		for _, use := range []*config.PluginUse{rule.Policy, rule.Projection} {
			if use != nil {
				uses = append(uses, use)
			}
		}
	}
	return uses
}
