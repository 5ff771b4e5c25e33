package console

import (
	"context"
	"io"
	"net/http"
	"time"
)

// pulse is how often an event stream shows that it lives, and checks that its reader is still a reviewer.
const pulse = 5 * time.Second

// watch tells only that something has changed, so that a reader who misses an event has missed nothing.
func (c *Console) watch(v *visit) (any, error) {
	ctx, done := context.WithCancel(v.Context())
	defer done()
	defer context.AfterFunc(c.open, done)()
	changes, changed := c.ledger.Watch(ctx), make(chan struct{})
	go func() {
		for range changes {
			select {
			case changed <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	const change = "event: change\ndata: {}\n\n"
	for text := change; ; {
		if _, ok := c.reviewerOf(v); !ok {
			return nil, nil
		}
		allowWrite(v.w)
		if _, err := io.WriteString(v.w, text); err != nil || http.NewResponseController(v.w).Flush() != nil {
			return nil, nil
		}
		select {
		case <-changed:
			text = change
		case <-time.After(pulse):
			text = ":\n\n"
		case <-ctx.Done():
			return nil, nil
		}
	}
}
