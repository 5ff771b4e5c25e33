package policy

import (
	"context"
	"time"
)

// maxDecisionTime is how long the plugins of one decision, or of one screening, may take together. Only a test changes it.
var maxDecisionTime = 10 * time.Second

// epoch spares a look at the wall clock: time.Since reads only the monotonic one.
var epoch = time.Now()

// A clock is the time that one decision's plugins have taken.
// Monitored rules have an account of their own, so that they cannot use up the time of the others.
type clock struct{ enforced, monitored time.Duration }

// run gives a rule's plugin the time that is left.
func (c *clock) run(ctx context.Context, rule *Rule, plugin func(context.Context)) {
	spent := &c.enforced
	if rule.Monitor {
		spent = &c.monitored
	}
	if *spent > maxDecisionTime/1000 { // until then the engine's equal limit on one run will do, which needs no timer
		var done context.CancelFunc
		ctx, done = context.WithTimeout(ctx, maxDecisionTime-*spent)
		defer done()
	}
	start := time.Since(epoch)
	plugin(ctx)
	*spent += time.Since(epoch) - start
}
