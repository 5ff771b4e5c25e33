package upstream

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var errSilent = errors.New("the server was silent")

// replaceIfHung follows a call that has run out of time. A child that has hung would take thousands more into its pipe,
// and fail each as slowly. So it is asked something, and ended unless it says anything at all within limit.
func (c *client) replaceIfHung(limit time.Duration) {
	if _, isChild := c.transport.(*child); !isChild || c.probing.Swap(true) {
		return
	}
	defer c.probing.Store(false)
	heard, method := c.heard.Load(), "ping"
	if c.modern() {
		method = "server/discover"
	}
	ctx, done := context.WithTimeout(c.ctx, limit)
	defer done()
	if _, err := c.ask(ctx, method, nil); errors.Is(err, context.DeadlineExceeded) && c.heard.Load() == heard && !c.awaitsClient() {
		cause := fmt.Errorf("it has hung: after a call ran out of time, it said nothing for another `timeout` of %v", limit)
		c.lost(cause)
		c.lose(errors.New("the server has hung"))
	}
}

// awaitsClient reports whether the server has asked a client something, and may read nothing else until it is told.
func (s *session) awaitsClient() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.asks)+len(s.parked) > 0
}
