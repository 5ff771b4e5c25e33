// Package notify tells people that a request waits: on the desktop, by signed webhook, or in Slack's format.
//
// A notice holds no argument that a projection did not pick, and nothing that approves. Telling never blocks,
// and no URL or secret reaches the log.
package notify

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/config"
)

// flushLimit is how long Close waits for notices that are still to go.
const flushLimit = 1500 * time.Millisecond

// A Notifier is safe for concurrent use.
type Notifier struct {
	log     *slog.Logger
	ctx     context.Context
	abandon context.CancelFunc
	working sync.WaitGroup

	mu     sync.Mutex
	queues map[address]*queue
}

// An address is what makes two recipients one.
type address struct{ kind, url, key string }

// New returns a Notifier with no recipients.
func New(log *slog.Logger) *Notifier {
	n := &Notifier{log: log}
	n.ctx, n.abandon = context.WithCancel(context.Background())
	return n
}

// Configure replaces the recipients. One that is dropped still gets what was queued for it.
func (n *Notifier) Configure(recipients []config.Recipient) {
	n.mu.Lock()
	defer n.mu.Unlock()
	queues := map[address]*queue{}
	for _, r := range recipients {
		switch a := (address{r.Kind, r.URL, r.Key}); {
		case len(r.Unset) > 0:
			n.log.Error("notices cannot be sent", "to", r.Kind, "cause", r.Unset.Err())
		case queues[a] != nil, r.Kind == config.Desktop && os.Getenv("CI") != "":
		case n.queues[a] != nil:
			queues[a] = n.queues[a]
		default:
			q := newQueue(a, n.log.With("to", r.Kind, "line", r.At.Line))
			queues[a] = q
			n.working.Go(func() { q.work(n.ctx) })
		}
	}
	for a, q := range n.queues {
		if queues[a] == nil {
			q.close()
		}
	}
	n.queues = queues
}

// Tell queues a notice for each recipient.
func (n *Notifier) Tell(notice Notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, q := range n.queues {
		q.add(notice)
	}
}

// Close gives the queued notices a moment to go.
func (n *Notifier) Close() {
	n.Configure(nil)
	defer n.abandon()
	defer time.AfterFunc(flushLimit, n.abandon).Stop()
	n.working.Wait()
}
