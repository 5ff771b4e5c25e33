package notify

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	witnessPause    = time.Minute
	witnessPatience = 10 * time.Second
	witnessAtExit   = 2 * time.Second
)

// A Witness posts the newest checkpoint to someone who keeps it: at once, then at most once a minute, and at exit.
type Witness struct {
	log     *slog.Logger
	newest  atomic.Pointer[posting]
	posted  posting
	arrived chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}
}

type posting struct{ url, checkpoint string }

// NewWitness returns a Witness that reports its failures to log.
func NewWitness(log *slog.Logger) *Witness {
	ctx, stop := context.WithCancel(context.Background())
	w := &Witness{log: log, arrived: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
	go w.run(ctx)
	return w
}

// Tell does not wait. The same checkpoint is sent again only if it has not arrived.
func (w *Witness) Tell(url, checkpoint string) {
	w.newest.Store(&posting{url, checkpoint})
	select {
	case w.arrived <- struct{}{}:
	default:
	}
}

func (w *Witness) run(ctx context.Context) {
	defer close(w.stopped)
	for ctx.Err() == nil {
		select {
		case <-w.arrived:
		case <-ctx.Done():
			return
		}
		if w.post(ctx, witnessPatience) {
			select {
			case <-time.After(witnessPause):
			case <-ctx.Done():
			}
		}
	}
}

// post reports whether there was anything to send.
func (w *Witness) post(ctx context.Context, patience time.Duration) bool {
	next := w.newest.Load()
	if next == nil || *next == w.posted {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := address{url: next.url}.post(limited, []byte(next.checkpoint), http.Header{"Content-Type": {"text/plain; charset=utf-8"}})
	if err == nil {
		w.posted = *next
	} else if ctx.Err() == nil {
		w.log.Warn("a checkpoint could not be posted", "cause", err)
	}
	return true
}

// Close sends what has not been sent.
func (w *Witness) Close() {
	w.stop()
	<-w.stopped
	w.post(context.Background(), witnessAtExit)
}
