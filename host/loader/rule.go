package loader

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// rule sets up a rule's plugins.
func (m Modules) rule(ctx context.Context, configured *config.Rule, facts map[string]wasm.Fact) (*policy.Rule, error) {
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
		parts = append(parts, new(m.Of(use).Digest())[:])
	}
	if use := configured.Projection; use != nil {
		rule.Projector, projectionErr = m.plugin(ctx, use, facts, wasm.Project)
		parts = append(parts, new(m.Of(use).Digest())[:])
	}
	rule.Digest = call.DigestOf(parts...)
	return rule, errors.Join(policyErr, projectionErr)
}

var roleUses = map[wasm.Role]string{
	wasm.Decide:  "a `policy` that judges calls",
	wasm.Project: "a `projection`",
	wasm.Screen:  "a `policy` with `on = [\"result\"]`",
}

// plugin gives one entry its settings, and the facts that it was granted. The file's std/paths needs no grant.
func (m Modules) plugin(ctx context.Context, use *config.PluginUse, facts map[string]wasm.Fact, roles ...wasm.Role) (*wasm.Plugin, error) {
	module := m.Of(use)
	if use.Standard {
		for _, role := range roles {
			if names := module.Entries()[role]; !slices.Contains(names, use.Entry) {
				return nil, use.At.Errorf("there is no %q for use as %s: %s", use.Name, roleUses[role], suggestStandard(use.Name, names))
			}
		}
	}
	if !use.Standard || use.Entry != "paths" || use.Stored {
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
