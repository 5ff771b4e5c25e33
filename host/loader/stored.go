package loader

import (
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// Stored is the stored policies that are in force at one time, in order of path.
type Stored struct {
	Sources []config.Source
	Edition call.Edition
}

// ReadStored returns the policies in force, or those that would be once the named proposal was ratified and had begun.
// With stored.ErrDamaged it still gives the edition.
func ReadStored(l *ledger.Ledger, proposal string) (s Stored, err error) {
	err = l.ReadPolicies(func(t stored.Table) error {
		set, err := t.Set()
		if s = (Stored{Edition: call.Edition{Revision: set.Revision}}); err != nil {
			return err
		}
		at := t.Now
		if proposal != "" {
			v, err := t.Proposal(proposal)
			if err != nil {
				return err
			}
			if v.ActiveFrom.After(at) {
				at = v.ActiveFrom
			}
			set = set.With(v, at)
		}
		var active []*stored.Version
		active, s.Edition = set.InForce(at)
		for _, v := range active {
			source, err := t.Source(v)
			if s.Sources = append(s.Sources, source); err != nil {
				return err
			}
		}
		return nil
	})
	return s, err
}

// Rules reads the policies' rules under a config.
func (s Stored) Rules(cfg *config.Config) (rules []*config.Rule, err error) {
	for _, source := range s.Sources {
		p, err := cfg.ReadPolicy(source)
		if err != nil {
			return nil, Unfit(err)
		}
		rules = append(rules, p.Rules...)
	}
	return rules, nil
}

// Unfit adds the remedy to the fault of a policy that is in force, and that the config no longer lets load.
func Unfit(fault error) error {
	return fmt.Errorf("a stored policy does not load under this config, so mend the config, or have the policy superseded or retired: %w", fault)
}

// AddStored returns cfg with the rules of ReadStored after its own.
func AddStored(l *ledger.Ledger, cfg *config.Config, proposal string) (*config.Config, error) {
	s, err := ReadStored(l, proposal)
	if err != nil {
		return nil, err
	}
	rules, err := s.Rules(cfg)
	return cfg.WithRules(cfg.Rules, rules), err
}

// WithStored is AddStored for a command that has no ledger open. Where nothing has been recorded, it returns cfg.
func WithStored(ctx context.Context, cfg *config.Config) (*config.Config, error) {
	l, err := ledger.Open(ctx, cfg.Storage, nil)
	if errors.Is(err, ledger.ErrNoState) {
		return cfg, nil
	} else if err != nil {
		return nil, err
	}
	cfg, err = AddStored(l, cfg, "")
	return cfg, errors.Join(err, l.Close())
}
