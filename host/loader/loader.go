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
	loaded, err := Load(ctx, engine, cfg)
	if err != nil {
		return nil, err
	}
	set, err := loaded.Rules(ctx, cfg, own, map[string]wasm.Fact{"path": own.PathFact(cfg.Dir)})
	if err != nil {
		loaded.Close()
		return nil, err
	}
	runtime.AddCleanup(set, Modules.Close, loaded)
	return set, nil
}

// Rules sets up the rules of a config that names only these modules, with facts as the answers to their plugins.
func (m Modules) Rules(ctx context.Context, cfg *config.Config, own *protect.Set, facts map[string]wasm.Fact) (*policy.Set, error) {
	var faults []error
	set := &policy.Set{Default: cfg.Default, Servers: cfg.Servers, Open: cfg.Stored.Open, Guards: []policy.Guard{selfProtection(cfg, own)}}
	parts := [][]byte{{byte(cfg.Default)}}
	for _, configured := range cfg.Rules {
		rule, err := m.rule(ctx, configured, facts)
		faults = append(faults, err)
		set.Rules, parts = append(set.Rules, rule), append(parts, []byte(rule.Name), rule.Digest[:])
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	set.Digest = call.DigestOf(parts...)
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
