package govern

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/replay"
)

// A Replay is what a proposal, or today's rules, would have made of the recorded calls.
type Replay struct {
	*replay.Report
	// Recording is false if the config keeps no calls.
	Recording bool `json:"recording"`
}

// Replay is for reviewers alone: by which verdicts change, a proposer's rules could probe the arguments of others.
func (d Desk) Replay(ctx context.Context, proposal string, since time.Time, listed int) (r Replay, err error) {
	if proposal != "" {
		if _, err := d.Proposal(proposal); err != nil {
			return r, err
		}
	}
	if r = (Replay{new(replay.Report), d.Config.Replay.Keep > 0}); !r.Recording {
		return r, nil
	}
	err = d.withRules(ctx, proposal, func(rules *policy.Set) (err error) {
		r.Report, err = replay.Run(ctx, d.Ledger, rules, replay.Options{Since: since, Listed: listed})
		return err
	})
	return r, err
}
