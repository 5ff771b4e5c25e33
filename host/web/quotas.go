package web

import (
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/tollgate-mcp/tollgate/host/config"
)

// maxTracked is how many principals, and how many addresses, are remembered. The least recent is forgotten first.
const maxTracked = 1 << 16

// A tracker holds a value for each key that was seen lately.
type tracker[K comparable, V any] struct {
	recent *lru.Cache[K, V]
	fresh  func() V
}

func newTracker[K comparable, V any](fresh func() V) tracker[K, V] {
	recent, _ := lru.New[K, V](maxTracked) // the size is positive
	return tracker[K, V]{recent, fresh}
}

func (t tracker[K, V]) of(key K) V {
	value, known := t.recent.Get(key)
	if !known {
		value = t.fresh()
		if other, raced, _ := t.recent.PeekOrAdd(key, value); raced {
			return other
		}
	}
	return value
}

// A quota is what one principal is using, over all of its tokens and connections.
type quota struct {
	inFlight atomic.Int64
	pace     atomic.Pointer[rate.Limiter]
}

func newQuotas() tracker[string, *quota] {
	return newTracker[string](func() *quota { return new(quota) })
}

// enter counts a request, which must then leave, or else returns the name of the limit that it exceeds.
func (q *quota) enter(limits *config.HTTP) (exceeded string) {
	pace := q.pace.Load()
	if pace == nil || pace.Burst() != limits.MaxRate {
		q.pace.CompareAndSwap(pace, rate.NewLimiter(rate.Limit(limits.MaxRate), limits.MaxRate))
		pace = q.pace.Load()
	}
	if !pace.Allow() {
		return "max_rate"
	}
	if q.inFlight.Add(1) > int64(limits.MaxInFlight) {
		q.leave()
		return "max_in_flight"
	}
	return ""
}

func (q *quota) leave() { q.inFlight.Add(-1) }
