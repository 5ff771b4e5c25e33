package notify

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/tollgate-mcp/tollgate/host/config"
)

const (
	maxQueued    = 100
	burst        = 3 // messages that may go with no pause between them
	attemptLimit = 10 * time.Second
	retryLimit   = 10 * time.Minute
)

// A message is all that had queued up when its turn came.
type message struct {
	id      string // the same in each attempt
	notices []Notice
	omitted int64 // how many more found the queue full
}

// A queue feeds one recipient, so that a slow one delays no other.
type queue struct {
	send    func(context.Context, message) error
	pace    *rate.Limiter
	log     *slog.Logger
	notices chan Notice
	omitted atomic.Int64
	pacing  context.Context
	hurry   context.CancelFunc
}

func newQueue(to address, log *slog.Logger) *queue {
	send, pause := showOnDesktop, 10*time.Second
	switch to.kind {
	case config.Webhook:
		send, pause = to.postWebhook, time.Second
	case config.Slack:
		send = to.postSlack
	}
	q := &queue{send: send, pace: rate.NewLimiter(rate.Every(pause), burst), log: log, notices: make(chan Notice, maxQueued)}
	q.pacing, q.hurry = context.WithCancel(context.Background())
	return q
}

func (q *queue) add(notice Notice) {
	select {
	case q.notices <- notice:
	default:
		q.omitted.Add(1)
	}
}

func (q *queue) close() {
	close(q.notices)
	q.hurry()
}

func (q *queue) work(ctx context.Context) {
	for first := range q.notices {
		_ = q.pace.Wait(q.pacing) // a queue that is closed does not wait
		m := message{id: "msg_" + rand.Text(), notices: []Notice{first}, omitted: q.omitted.Swap(0)}
		for range len(q.notices) {
			m.notices = append(m.notices, <-q.notices)
		}
		q.deliver(ctx, m)
	}
}

func (q *queue) deliver(ctx context.Context, m message) {
	log, failures := q.log.With("request", m.notices[0].ID, "requests", m.count()), 0
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		attempt, cancel := context.WithTimeout(ctx, attemptLimit)
		defer cancel()
		return struct{}{}, q.send(attempt, m)
	}, backoff.WithMaxElapsedTime(retryLimit), backoff.WithNotify(func(err error, _ time.Duration) {
		if failures++; failures == 1 {
			log.Warn("a notice failed, and will be tried again", "cause", err)
		}
	}))
	if err != nil {
		log.Error("a notice was not sent", "cause", err)
	}
}

func (m message) count() int64 { return int64(len(m.notices)) + m.omitted }
