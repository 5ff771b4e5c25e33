package loader

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
	"github.com/tollgate-mcp/tollgate/host/wasm"
	"github.com/tollgate-mcp/tollgate/plugins"
)

// maxFileBytes only keeps a wrong path from filling memory. The engine has the limit on a module.
const maxFileBytes = 256 << 20

// modules holds each module that a config names, however many rules use it.
type modules map[moduleKey]*wasm.Module

type moduleKey struct {
	path, pin string // the path is empty for the standard module
	memory    uint64
}

func keyOf(use *config.PluginUse) moduleKey { return moduleKey{use.Path, use.SHA256, use.Memory} }

// loadModules compiles the modules side by side.
func loadModules(ctx context.Context, engine *wasm.Engine, uses []*config.PluginUse) (modules, error) {
	seen := map[moduleKey]bool{}
	uses = slices.DeleteFunc(slices.Clone(uses), func(use *config.PluginUse) bool {
		defer func() { seen[keyOf(use)] = true }()
		return seen[keyOf(use)]
	})
	loaded, faults := make([]*wasm.Module, len(uses)), make([]error, len(uses))
	var loading sync.WaitGroup
	for i, use := range uses {
		loading.Go(func() {
			binary, err := readModule(use)
			if err == nil {
				loaded[i], err = engine.Load(ctx, binary, use.Memory)
			}
			if err != nil {
				faults[i] = use.At.Errorf("the plugin %q does not load: %w", use.Name, err)
			}
		})
	}
	loading.Wait()
	all := modules{}
	for i, module := range loaded {
		if module != nil {
			all[keyOf(uses[i])] = module
		}
	}
	if err := errors.Join(faults...); err != nil {
		all.close()
		return nil, err
	}
	return all, nil
}

// readModule returns a module's bytes, checked against its pin before anything parses them.
func readModule(use *config.PluginUse) (binary []byte, err error) {
	if binary = plugins.Standard; !use.Standard {
		if binary, err = readFile(use.Path); err != nil {
			return nil, fmt.Errorf("%w: build the module, or correct its path", err)
		}
	}
	if use.SHA256 != "" {
		if sum := call.Digest(sha256.Sum256(binary)).String(); sum != use.SHA256 {
			return nil, fmt.Errorf("its SHA-256 is %s, which is not the pinned one: restore the file, or update `sha256` if you changed it", sum)
		}
	}
	return binary, nil
}

func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxFileBytes>>20)
	}
	return os.ReadFile(path)
}

func (m modules) close() {
	for _, module := range m {
		module.Close()
	}
}

// rule sets up a rule's plugins.
func (m modules) rule(ctx context.Context, configured *config.Rule, facts map[string]wasm.Fact) (*policy.Rule, error) {
	rule, parts := &policy.Rule{Rule: configured}, [][]byte{configured.Digest[:]}
	var roles []wasm.Role
	if configured.OnCall {
		roles = append(roles, wasm.Decide)
	}
	if configured.OnResult {
		roles = append(roles, wasm.Screen)
	}
	var policyErr, projectionErr error
	if use := configured.Policy; use != nil {
		rule.Judge, policyErr = m.plugin(ctx, use, facts, roles...)
		parts = append(parts, new(m[keyOf(use)].Digest())[:])
	}
	if use := configured.Projection; use != nil {
		rule.Projector, projectionErr = m.plugin(ctx, use, facts, wasm.Project)
		parts = append(parts, new(m[keyOf(use)].Digest())[:])
	}
	rule.Digest = call.DigestOf(parts...)
	return rule, errors.Join(policyErr, projectionErr)
}

var roleUses = map[wasm.Role]string{
	wasm.Decide:  "a `policy` that judges calls",
	wasm.Project: "a `projection`",
	wasm.Screen:  "a `policy` with `on = [\"result\"]`",
}

// plugin gives one entry its settings, and the facts that it was granted. Standard policies have them all.
func (m modules) plugin(ctx context.Context, use *config.PluginUse, facts map[string]wasm.Fact, roles ...wasm.Role) (*wasm.Plugin, error) {
	module := m[keyOf(use)]
	if use.Standard {
		for _, role := range roles {
			if names := module.Entries()[role]; !slices.Contains(names, use.Entry) {
				return nil, use.At.Errorf("there is no %q for use as %s: %s", use.Name, roleUses[role], suggestStandard(use.Name, names))
			}
		}
	} else {
		facts = maps.Clone(facts)
		maps.DeleteFunc(facts, func(name string, _ wasm.Fact) bool { return !slices.Contains(use.Facts, name) })
	}
	settings, err := jsontree.Parse(use.Settings)
	if err != nil {
		return nil, use.SettingsAt.Errorf("the settings of %q cannot be read: %w", use.Name, err)
	}
	plugin, err := module.Configure(ctx, wasm.Setup{Entry: use.Entry, Settings: settings, Fuel: use.Fuel, Facts: facts})
	if fault, ok := errors.AsType[*wasm.Fault](err); ok && fault.Code == wasm.CodeBadSettings {
		return nil, use.SettingsAt.Errorf("%s: %w", use.Name, err)
	} else if err != nil {
		return nil, use.At.Errorf("the plugin %q does not load: %w", use.Name, err)
	}
	for _, role := range roles {
		if !plugin.Has(role) {
			return nil, use.At.Errorf("the plugin %q cannot be %s, since it does not export %s: add that export, or name another plugin", use.Name, roleUses[role], role)
		}
	}
	return plugin, nil
}

func suggestStandard(name string, entries []string) string {
	var names []string
	for _, entry := range entries {
		names = append(names, "std/"+entry)
	}
	return tomlfile.Suggest(name, names)
}
