package loader

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// Modules holds each module that a config names, however many rules use it.
type Modules map[moduleKey]*wasm.Module

type moduleKey struct {
	path, pin string // the path is empty for the standard module
	memory    uint64
	attached  *config.Module
}

func keyOf(use *config.PluginUse) moduleKey {
	return moduleKey{use.Path, use.SHA256, use.Memory, use.Attached}
}

// Load compiles the modules of a config's rules side by side. The caller closes them.
func Load(ctx context.Context, engine *wasm.Engine, cfg *config.Config) (Modules, error) {
	var unset error
	for _, rule := range cfg.Rules {
		unset = errors.Join(unset, rule.Err)
	}
	if unset != nil {
		return nil, unset
	}
	seen := map[moduleKey]bool{}
	uses := slices.DeleteFunc(pluginUses(cfg), func(use *config.PluginUse) bool {
		defer func() { seen[keyOf(use)] = true }()
		return seen[keyOf(use)]
	})
	loaded, faults := make([]*wasm.Module, len(uses)), make([]error, len(uses))
	var loading sync.WaitGroup
	for i, use := range uses {
		loading.Go(func() {
			binary, err := ReadModule(use, cfg.TrustedKeys)
			if err == nil {
				loaded[i], err = engine.Load(ctx, binary, use.Memory)
			}
			if err != nil {
				faults[i] = use.At.Errorf("the plugin %q does not load: %w", use.Name, err)
			}
		})
	}
	loading.Wait()
	all := Modules{}
	for i, module := range loaded {
		if module != nil {
			all[keyOf(uses[i])] = module
		}
	}
	if err := errors.Join(faults...); err != nil {
		all.Close()
		return nil, err
	}
	return all, nil
}

// Of returns the module of a plugin that the config names.
func (m Modules) Of(use *config.PluginUse) *wasm.Module { return m[keyOf(use)] }

// Close releases the modules, after which no rule made from them may run.
func (m Modules) Close() {
	for _, module := range m {
		module.Close()
	}
}
