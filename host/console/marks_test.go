package console

import (
	"errors"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func TestClearingAMarkTakesAllThatAPolicyMayDemand(t *testing.T) {
	risk := &config.PluginUse{Standard: true, Entry: "risk", Settings: []byte(`{"tiers":[{"name":"low"},{"role":"legal"}]}`)}
	clearAs := func(policy *config.PluginUse, roles ...string) error {
		demand := utmostDemand(&config.Rule{Policy: policy, Review: config.Review{Role: "lead"}})
		return review.Mark{Principal: "ci"}.CheckClearing(review.Vote{Reviewer: review.Reviewer{Name: "ana", Roles: roles}}, []review.Demand{demand})
	}
	if err := errors.Join(clearAs(&config.PluginUse{Standard: true, Entry: "require"}, "lead"), clearAs(risk, "lead", "legal")); err != nil {
		t.Error(err)
	}
	if clearAs(risk, "lead") == nil {
		t.Error("a tier's role was not needed")
	}
	if err := clearAs(&config.PluginUse{Path: "own.wasm"}, "lead", "legal"); !errors.Is(err, review.ErrLasting) {
		t.Errorf("a plugin may ask for several approvers, and one got %v", err)
	}
}
