package gate

import (
	"context"
	"errors"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// SetRules changes the rules alone, as when a stored policy begins or ends.
func (g *Gate) SetRules(rules *policy.Set) {
	g.mu.Lock()
	setup := *g.setup
	setup.Rules, g.setup = rules, &setup
	g.mu.Unlock()
	g.announce(rules)
}

// Rules returns the rules in force.
func (g *Gate) Rules() *policy.Set { return g.current().Rules }

// catchUp returns a target under the stored policies as they are now.
// The ledger says when an admit needs it. Whatever answers without an admit asks first.
func (g *Gate) catchUp(ctx context.Context, target *known) (*known, error) {
	if err := errors.Join(ctx.Err(), g.current().CatchUp()); err != nil {
		return nil, err
	}
	now, err := g.know(ctx, target.entry)
	if err == nil && now.profile() != target.profile() {
		return nil, errors.New("the config changed while the call was judged: call it again")
	}
	return now, err
}

func (k *known) profile() (digest call.Digest) {
	if k.plan.Profile != nil {
		digest = k.plan.Profile.Digest
	}
	return digest
}
