package console

import (
	"slices"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
)

func TestAMarkTakesEachRoleThatAPolicyMayDemand(t *testing.T) {
	cfg := &config.Config{Reviewers: []config.Reviewer{{Roles: []string{"lead", "legal"}}}, RoleGroups: map[string][]string{"security": nil}}
	for want, policy := range map[*[]string]*config.PluginUse{
		{"lead"}:                      {Standard: true, Entry: "require"},
		{"lead", "legal"}:             {Standard: true, Entry: "risk", Settings: []byte(`{"tiers":[{"name":"low"},{"role":"legal"}]}`)},
		{"lead", "legal", "security"}: {Path: "own.wasm"},
	} {
		if got := rolesOf(cfg, &config.Rule{Policy: policy, Review: config.Review{Role: "lead"}}); !slices.Equal(got, *want) {
			t.Errorf("%+v may demand %q, want %q", policy, got, *want)
		}
	}
}
