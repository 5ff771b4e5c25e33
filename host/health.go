package host

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

const (
	// pingLife is how long one look at the store answers for, since anyone may ask.
	pingLife  = time.Second
	pingLimit = 2 * time.Second
)

var (
	errDraining = errors.New("tollgate is shutting down")
	errNoRules  = errors.New("the rules are not loaded")
	errNoStore  = errors.New("the store takes no writes")
)

// Ready returns nil if the rules are loaded, the store takes writes and no drain has begun. The error holds no detail,
// so it may be shown to anyone. A server that is down makes no difference, since the others can still be called.
func (g *Gateway) Ready(ctx context.Context) error {
	if g.leaving.Err() != nil {
		return errDraining
	}
	select {
	case <-g.loaded:
	default:
		return errNoRules
	}
	if g.loadErr != nil {
		return errNoRules
	}
	if _, ok := g.pings.ask(ctx, g.ping); !ok {
		return errNoStore
	}
	return nil
}

func (g *Gateway) ping() (pending int, err error) {
	if err = g.ledger.Ping(); err == nil {
		pending, err = g.ledger.CountPending()
	}
	if wasDown := g.pings.down.Swap(err != nil); err != nil && !wasDown {
		g.log.Error("the store takes no writes, so tollgate is not ready", "cause", err)
	} else if err == nil && wasDown {
		g.log.Info("the store takes writes again")
	}
	return pending, err
}

// pings shares one look at the store among all who ask, so that none piles up behind a store that hangs.
type pings struct {
	last atomic.Pointer[ping]
	down atomic.Bool
}

type ping struct {
	done    chan struct{}
	stale   atomic.Bool
	pending int
	err     error
}

func (ps *pings) ask(ctx context.Context, look func() (int, error)) (pending int, ok bool) {
	if last := ps.last.Load(); last == nil || last.stale.Load() {
		if next := (&ping{done: make(chan struct{})}); ps.last.CompareAndSwap(last, next) {
			go func() {
				next.pending, next.err = look()
				close(next.done)
				time.AfterFunc(pingLife, func() { next.stale.Store(true) })
			}()
		}
	}
	ctx, done := context.WithTimeout(ctx, pingLimit)
	defer done()
	p := ps.last.Load()
	select {
	case <-p.done:
		return p.pending, p.err == nil
	case <-ctx.Done():
		return 0, false
	}
}

// Drain prepares an exit. Ready fails at once, while calls are still taken for the time of notice. Then new calls are
// refused, held ones answer "pending", and Drain returns when the rest have ended, or after limit, or when ctx ends.
// To end the context of Serve or ListenAndServe then cancels any that are left.
func (g *Gateway) Drain(ctx context.Context, notice, limit time.Duration) {
	g.leave()
	g.log.Info("draining", "calls", g.gate.InFlight())
	select {
	case <-time.After(notice):
	case <-ctx.Done():
	}
	ctx, done := context.WithTimeout(ctx, limit)
	defer done()
	if g.gate.Drain(ctx); g.gate.InFlight() > 0 {
		g.log.Warn("the drain is over, and the calls that are left will be cancelled", "calls", g.gate.InFlight())
	}
}
