package harness

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// A Benchmark is what one decision costs.
type Benchmark struct {
	Verdict call.Verdict `json:"verdict"`
	Code    call.Code    `json:"code"`
	Reason  string       `json:"reason,omitzero"`
	Runs    int          `json:"runs"`
	// Nanoseconds is the mean time of the plugin's rule, without the parse of the call.
	Nanoseconds int64  `json:"nanoseconds"`
	Fuel        uint64 `json:"fuel"`
	// Functions share the fuel, the dearest first.
	Functions []Function `json:"functions"`
	Note      string     `json:"note,omitzero"`
}

// Bench repeats the trial for about the given time, and then once more on a copy of the module that counts.
func (t *Trial) Bench(ctx context.Context, length time.Duration) (b Benchmark, err error) {
	err = t.open(ctx, false, func(s *subject, in *input) error {
		o, err := s.judge(ctx, in, false)
		if err != nil {
			return err
		}
		b.Verdict, b.Code, b.Reason, b.Fuel = o.Verdict, o.Code, o.Reason, o.fuel()
		plan, err := s.plan(ctx, in)
		start := time.Now()
		for batch := 1; err == nil && (b.Runs == 0 || time.Since(start) < length); batch = 1 + b.Runs/8 {
			for range batch {
				if in.Result.Exists() {
					plan.Screen(ctx, in.Question, in.Result.Raw(), false)
				} else {
					plan.Judge(ctx, &in.Question)
				}
			}
			b.Runs += batch
			b.Nanoseconds = time.Since(start).Nanoseconds() / int64(b.Runs)
		}
		return err
	})
	if err != nil {
		return b, err
	}
	err = t.open(ctx, true, func(s *subject, in *input) error { return b.shareFuel(ctx, s, in) })
	return b, err
}

func (b *Benchmark) shareFuel(ctx context.Context, s *subject, in *input) error {
	if _, err := s.plan(ctx, in); err != nil {
		return err
	}
	module := s.modules.Of(s.rule.Policy)
	before := profile(module) // the fuel of init
	if _, err := s.judge(ctx, in, false); err != nil {
		return err
	}
	fuel, rest := map[string]int64{}, int64(b.Fuel)
	for _, f := range profile(module) {
		fuel[f.Name] += f.Fuel
		rest -= f.Fuel
	}
	for _, f := range before {
		fuel[f.Name] -= f.Fuel
		rest += f.Fuel
	}
	fuel["(host calls)"] = rest
	for name, spent := range fuel {
		if spent > 0 {
			b.Functions = append(b.Functions, Function{Name: name, Fuel: spent})
		}
	}
	slices.SortFunc(b.Functions, func(x, y Function) int { return cmp.Or(cmp.Compare(y.Fuel, x.Fuel), cmp.Compare(x.Name, y.Name)) })
	if !slices.ContainsFunc(before, Function.named) {
		b.Note = namesRemedy
	}
	return nil
}
