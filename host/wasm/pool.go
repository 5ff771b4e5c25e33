package wasm

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// A pool holds a program's idle instances. Past maxIdle in all, a run that finds none waits for one while they keep
// coming back. When none does it makes another, so as not to wait behind guests that spin. MaxBusy bounds memory.
type pool struct {
	maxIdle, maxBusy int
	freed            chan struct{} // wakes a waiter, who then looks again

	mu            sync.Mutex
	idle          []*run // the most recently used is last
	busy, waiting int
	releases      uint
	closed        bool
}

// stuckAfter is about what a new instance of a Go module costs.
const stuckAfter, longestWait = 10 * time.Millisecond, time.Second

// acquire returns an instance whose memory and globals equal s. The caller must release it.
func (p *program) acquire(ctx context.Context, s *meter.Snapshot) (*run, *Fault) {
	p.mu.Lock()
	// A waiter looks ever less often, or a crowd of them would take the processor from the runs that they wait for.
	for stuck, wait := false, stuckAfter; (p.busy == p.maxBusy || p.busy >= p.maxIdle && len(p.idle) == 0 && !stuck) && ctx.Err() == nil; {
		p.waiting++
		releases, late := p.releases, false
		p.mu.Unlock()
		select {
		case <-p.freed:
		case <-time.After(wait):
			late, wait = true, min(2*wait, longestWait)
		case <-ctx.Done():
		}
		p.mu.Lock()
		p.waiting--
		stuck = late && p.releases == releases
	}
	if p.closed || ctx.Err() != nil {
		p.wake() // in case this waiter took the turn of another
		p.mu.Unlock()
		return nil, stopped(ctx)
	}
	p.busy++
	r := p.takeIdle(s)
	p.mu.Unlock()

	if r == nil {
		var err error
		if r, err = p.instantiate(ctx); err != nil {
			p.release(nil)
			return nil, asFault(err)
		}
		r.machine.Adopt(p.base)
	}
	if !r.machine.Restore(s) {
		r.discard()
		p.release(nil)
		return nil, errNoMemory()
	}
	return r, nil
}

// worthAnInstance is how much copying, to go from one snapshot to another, takes longer than most runs.
const worthAnInstance = 64 << 10

// takeIdle returns the instance that has the least to copy, or nil if a new one is needed or would serve s better.
func (p *pool) takeIdle(s *meter.Snapshot) *run {
	best := -1
	for i, r := range slices.Backward(p.idle) {
		if r.machine.At() == s {
			best = i
			break
		}
		if r.machine.Fits(s) && (best < 0 || r.machine.At().Own() < p.idle[best].machine.At().Own()) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	r := p.idle[best]
	// A start that is still configuring rules, from the module's own snapshot, does not wait for that.
	if at := r.machine.At(); at != s && s.Own() > 0 && at.Own()+s.Own() > worthAnInstance && len(p.idle)+p.busy <= p.maxIdle {
		return nil
	}
	p.idle = slices.Delete(p.idle, best, best+1)
	return r
}

// finish ends a run that started from s, and keeps its instance if that can be brought back there.
func (p *program) finish(r *run, s *meter.Snapshot) {
	r.reset()
	r.machine.Shrink(s, r.space.resize)
	if !r.machine.Fits(s) || r.machine.TooDeep() { // wazero would hold on to the huge stack
		r.discard()
		r = nil
	}
	p.release(r)
}

// release gives up a turn, and with it an instance unless r is nil.
func (p *program) release(r *run) {
	p.mu.Lock()
	if r != nil && !p.closed {
		p.idle, r = append(p.idle, r), nil
		if len(p.idle) > p.maxIdle {
			r = p.idle[0]
			p.idle = slices.Delete(p.idle, 0, 1)
		}
	}
	p.busy--
	p.releases++
	last := p.closed && p.busy == 0
	p.wake()
	p.mu.Unlock()
	if r != nil {
		r.discard()
	}
	if last {
		p.free()
	}
}

func (p *pool) wake() {
	if p.waiting > 0 {
		select {
		case p.freed <- struct{}{}:
		default:
		}
	}
}

// close refuses new runs. The code is freed once no run is in flight.
func (p *program) close() {
	p.cancel()
	p.mu.Lock()
	last, idle := !p.closed && p.busy == 0, p.idle
	p.closed, p.idle = true, nil
	p.mu.Unlock()
	for _, r := range idle {
		r.discard()
	}
	if last {
		p.free()
	}
}
